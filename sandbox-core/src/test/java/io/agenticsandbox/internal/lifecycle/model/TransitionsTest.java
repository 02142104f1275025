package io.agenticsandbox.internal.lifecycle.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TransitionsTest {
    private static final SandboxSpec SPEC = Specs.spec(1, "acme", "box");
    private static final Actor CALLER = new Actor(null, null, false);
    private static final SandboxStatus.StateRef SNAPSHOT =
            new SandboxStatus.StateRef("snapshot", true, List.of(), null);

    private static final LifecycleEvent START = new LifecycleEvent.Start(false);
    private static final LifecycleEvent READY = new LifecycleEvent.MachineReady("disk", null, false, Duration.ZERO);
    private static final LifecycleEvent FAIL = new LifecycleEvent.StartFailed("broken");
    private static final LifecycleEvent STOP = new LifecycleEvent.Stop(CALLER);
    private static final LifecycleEvent SAVED = new LifecycleEvent.MachineSaved("was stopped", null, State.STOPPED);
    private static final LifecycleEvent SUSPENDED = new LifecycleEvent.MachineSaved(
            "was suspended", new SandboxStatus.Suspension(SNAPSHOT, false, List.of()), State.SUSPENDED);
    private static final LifecycleEvent DELETE = new LifecycleEvent.Delete(CALLER, "was deleted");

    private static final SandboxStatus CREATING = after(Specs.initial(), new LifecycleEvent.Create());
    private static final SandboxStatus RUNNING = after(CREATING, START, READY);
    private static final SandboxStatus ASLEEP = after(RUNNING, STOP, SUSPENDED);

    private static final Map<String, SandboxStatus> STATES = Map.of(
            "creating", CREATING,
            "starting", after(ASLEEP, START),
            "running", RUNNING,
            "stopping", after(RUNNING, STOP),
            "stopped", after(RUNNING, STOP, SAVED),
            "suspended", ASLEEP,
            "failed", after(ASLEEP, START, FAIL),
            "deleting", after(RUNNING, DELETE));

    /** The columns of the table below. */
    private static final List<LifecycleEvent> EVENTS = List.of(
            START,
            READY,
            FAIL,
            new LifecycleEvent.StartCancelled(null),
            new LifecycleEvent.DiskReplaced("other", null),
            STOP,
            SAVED,
            SUSPENDED,
            new LifecycleEvent.StopFailed(),
            new LifecycleEvent.Update(CALLER, Map.of("a", "b"), null, null),
            DELETE);

    /** A dash is an event that no correct caller sends in that state. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            creating  | starting -       failed creating  -       stopping -       -         -        creating  deleting
            starting  | -        running failed suspended -       -        -       -         -        starting  deleting
            running   | starting -       failed running   running stopping -       -         -        running   deleting
            stopping  | -        -       -      -         -       -        stopped suspended running  stopping  deleting
            stopped   | starting -       failed stopped   -       stopping -       -         -        stopped   deleting
            suspended | starting -       failed suspended -       stopping -       -         -        suspended deleting
            failed    | starting -       failed failed    -       stopping -       -         -        failed    deleting
            deleting  | refused  refused refused deleting refused refused  refused refused   deleting refused   refused
            """)
    void everyEventInEveryState(String from, String expected) {
        assertThat(EVENTS).map(event -> outcome(STATES.get(from), event)).containsExactly(expected.split(" +", -1));
    }

    @Test
    void theVersionRisesExactlyWhenAStoredComponentChanges() {
        for (SandboxStatus before : STATES.values()) {
            for (LifecycleEvent event : EVENTS) {
                if (!Set.of("-", "refused", "deleting").contains(outcome(before, event))) {
                    SandboxStatus after = after(before, event);
                    StatusBuilder sameVersion = new StatusBuilder(after.stored());
                    sameVersion.version = before.version();
                    assertThat(after.version() - before.version())
                            .isEqualTo(sameVersion.build().equals(before.stored()) ? 0 : 1);
                }
            }
        }
    }

    @Test
    void aSnapshotIsReleasedOnlyWhenTheStatusNoLongerNamesIt() {
        Effect release = new Effect.ReleaseState(SNAPSHOT);
        SandboxStatus waking = STATES.get("starting");
        assertThat(Transitions.apply(SPEC, waking, FAIL, Specs.NOW).effects()).doesNotContain(release);
        assertThat(Transitions.apply(SPEC, waking, READY, Specs.NOW).effects()).contains(release);
        assertThat(Transitions.apply(SPEC, ASLEEP, DELETE, Specs.NOW).effects()).contains(release);
    }

    @Test
    void everyCallersEventNeedsTheLeaseAndIsRefusedFromInside() {
        SandboxStatus leased = after(RUNNING, new LifecycleEvent.TakeLease(CALLER, "token", Duration.ofMinutes(1)));
        List<Function<Actor, LifecycleEvent>> events = List.of(
                LifecycleEvent.Stop::new,
                LifecycleEvent.EndLease::new,
                actor -> new LifecycleEvent.TakeLease(actor, "other", Duration.ofMinutes(1)),
                actor -> new LifecycleEvent.Update(actor, Map.of(), null, null),
                actor -> new LifecycleEvent.Delete(actor, "was deleted"));
        for (Function<Actor, LifecycleEvent> event : events) {
            assertThat(List.of(CALLER, new Actor("wrong", null, false), new Actor("token", SPEC.id(), false)))
                    .map(actor -> outcome(leased, event.apply(actor)))
                    .containsOnly("refused");
            assertThat(List.of(Actor.SERVER, new Actor("token", null, false)))
                    .map(actor -> outcome(leased, event.apply(actor)))
                    .doesNotContain("refused", "-");
        }
    }

    private static String outcome(SandboxStatus status, LifecycleEvent event) {
        try {
            SandboxStatus next = after(status, event);
            return (next.phase().equals(Phase.IDLE)
                            ? next.state().name()
                            : next.phase().getClass().getSimpleName())
                    .toLowerCase(Locale.ROOT);
        } catch (SandboxException e) {
            return "refused";
        } catch (IllegalStateException e) {
            return "-";
        }
    }

    private static SandboxStatus after(SandboxStatus status, LifecycleEvent... events) {
        return Specs.after(SPEC, status, events);
    }
}
