package io.agenticsandbox.internal.lifecycle.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.lifecycle.model.Specs;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** One contract for both stores. */
@ParameterizedClass
@ValueSource(strings = {"memory", "sqlite"})
class SandboxStoreTest {
    private static final SandboxSpec FIRST = Specs.spec(1, "acme", "first");
    private static final SandboxSpec SECOND = Specs.spec(2, "acme", "second");
    private static final LifecycleEvent DELETE = new LifecycleEvent.Delete(Actor.SERVER, "was deleted");

    private final String kind;
    private Database database;
    private SandboxStore store;

    SandboxStoreTest(String kind) {
        this.kind = kind;
    }

    @BeforeEach
    void open(@TempDir Path state) {
        database = new Database(state);
        store = kind.equals("memory")
                ? new MemorySandboxStore()
                : new SqliteSandboxStore(database, "serve", () -> "server");
    }

    @AfterEach
    void close() {
        database.close();
    }

    @Test
    void aRowComesBackAsItWasCommitted() {
        SandboxStatus status = commit(
                FIRST,
                create(FIRST),
                null,
                new LifecycleEvent.TakeLease(Actor.SERVER, "token", Duration.ofMinutes(1)),
                new LifecycleEvent.SaveCheckpoint(
                        "one", new SandboxStatus.StateRef("state", true, List.of("lost"), null), false));
        assertThat(rows()).map(SandboxStore.Row::spec).containsExactly(FIRST);
        assertThat(rows()).map(SandboxStore.Row::status).containsExactly(status);
        assertThat(store.withRequestKey(new ScopedName(FIRST.owner(), "key-1"))).isEqualTo(rows());
        assertThat(store.withRequestKey(new ScopedName(Owner.OPERATOR, "key-1")))
                .isEmpty();
        assertThat(List.of("image-1", "volume-1", "image-2"))
                .map(name -> store.uses("acme", name))
                .containsExactly(true, true, false);
        assertThat(store.uses("other", "image-1")).isFalse();
    }

    @Test
    void oneStaleVersionRefusesTheWholeCommit() {
        SandboxStatus first = create(FIRST);
        SandboxStatus stale = create(SECOND);
        commit(SECOND, stale, null, label("b"));
        List<SandboxStore.Row> before = rows();
        assertThatThrownBy(
                        () -> store.commit(List.of(change(FIRST, first, DELETE), change(SECOND, stale, DELETE)), null))
                .hasMessageContaining("changed by another process");
        assertThat(rows()).isEqualTo(before);
    }

    @Test
    void aNameIsTakenWithinItsTenantUntilItsRowIsDeleted() {
        SandboxStatus status = create(FIRST);
        create(Specs.spec(3, "other", "first"));
        assertThatThrownBy(() -> create(Specs.spec(4, "acme", "first"))).hasMessageContaining("named first exists");
        commit(FIRST, status, null, DELETE);
        create(Specs.spec(4, "acme", "first"));
        assertThat(rows()).hasSize(2);
    }

    @Test
    void listsAreFilteredOrderedAndPaged() {
        commit(SECOND, create(SECOND), null, label("'\"$."));
        create(FIRST);
        create(Specs.spec(3, "other", "third"));
        RowFilter acme = new RowFilter("acme", "", null, null, Map.of());
        assertThat(store.list(acme, Position.START, 1))
                .map(SandboxStore.Row::spec)
                .containsExactly(FIRST);
        assertThat(store.list(acme, Position.parse(Position.of(FIRST).asCursor()), 5))
                .map(SandboxStore.Row::spec)
                .containsExactly(SECOND);
        assertThat(store.list(new RowFilter(null, null, null, null, Map.of("a.b", "'\"$.")), Position.START, 5))
                .map(SandboxStore.Row::spec)
                .containsExactly(SECOND);
    }

    @Test
    void aBaselineGoesWithItsLastSandbox() {
        Baseline baseline = Baseline.parse("base", "/project", "[[\"a\",\"FILE\",420,1,2,\"\",3]]");
        SandboxStatus first = commit(FIRST, create(FIRST), baseline, new LifecycleEvent.BaselineChanged("base"));
        SandboxStatus second = commit(SECOND, create(SECOND), baseline, new LifecycleEvent.BaselineChanged("base"));
        commit(FIRST, first, null, DELETE);
        assertThat(store.baseline("base").orElseThrow().filesAsJson()).isEqualTo(baseline.filesAsJson());
        commit(SECOND, second, null, DELETE);
        assertThat(store.baseline("base")).isEmpty();
    }

    @Test
    void aNameStaysNarrowedUntilThatIsUndone() {
        store.noteNarrowing(FIRST);
        assertThat(store.isNarrowed(FIRST.scopedName())).isTrue();
        store.setNarrowed(FIRST.scopedName(), false);
        assertThat(store.isNarrowed(FIRST.scopedName())).isFalse();
    }

    private SandboxStatus create(SandboxSpec spec) {
        return commit(spec, Specs.initial(), null, new LifecycleEvent.Create());
    }

    private SandboxStatus commit(SandboxSpec spec, SandboxStatus before, Baseline baseline, LifecycleEvent... events) {
        SandboxStore.Change change = change(spec, before, events);
        store.commit(List.of(change), baseline);
        return change.after();
    }

    private List<SandboxStore.Row> rows() {
        return store.list(RowFilter.ALL, Position.START, 100);
    }

    private static SandboxStore.Change change(SandboxSpec spec, SandboxStatus before, LifecycleEvent... events) {
        return new SandboxStore.Change(spec, before, Specs.after(spec, before, events));
    }

    private static LifecycleEvent label(String value) {
        return new LifecycleEvent.Update(Actor.SERVER, Map.of("a.b", value), null, null);
    }
}
