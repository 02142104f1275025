package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.os.Ids;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/** One caller's controls of one sandbox. */
record RecordControls(SandboxService service, Caller caller, SandboxRecord record) implements Controls {
    private static final Duration MAX_LEASE_TIME = Duration.ofDays(1);

    @Override
    public SandboxInfo info() {
        if (record.ending != null) {
            throw new SandboxException(NOT_FOUND, "The sandbox " + record.ending + ". Use another.");
        }
        return record.info(
                service.runtimeOf(record)
                        .orElseThrow(() -> new SandboxException(
                                NOT_READY, "The server is still choosing its runtime. Call again.")),
                service.provider);
    }

    @Override
    public SandboxInfo await(SandboxInfo.State state, Duration timeout) throws InterruptedException {
        service.registry.await(
                () -> record.ending != null || record.shownState() == state || record.state == SandboxInfo.State.FAILED,
                timeout);
        return info();
    }

    @Override
    public Optional<Usage> usage() throws InterruptedException {
        return usageOf(record);
    }

    static Optional<Usage> usageOf(SandboxRecord record) throws InterruptedException {
        Optional<Instance.Running> running = record.instance.running();
        try {
            return running.isEmpty()
                    ? Optional.empty()
                    : Optional.of(running.get().machine().usage());
        } catch (IOException endedMeanwhile) {
            return Optional.empty();
        }
    }

    @Override
    public void update(SandboxOptions wanted) {
        change("settings", wanted, () -> {
            record.labels = wanted.labels();
            record.idleTimeout = wanted.idleTimeout().orElse(record.idleTimeout);
            service.deadlines.watchIdle(record);
            wanted.timeout().ifPresent(timeout -> {
                record.timeout = timeout;
                service.deadlines.restartTimeout(record);
            });
        });
    }

    @Override
    public void stop() throws InterruptedException {
        record.events.call(caller, "stop", "", () -> {
            for (SandboxRecord member : settledTree()) {
                member.instance.lock.lockInterruptibly();
                try {
                    member.instance.dropSuspension();
                    service.stop(member, "was stopped");
                } finally {
                    member.instance.lock.unlock();
                }
            }
            return record;
        });
    }

    @Override
    public void suspend() throws InterruptedException {
        record.events.call(caller, "suspend", "", () -> {
            for (SandboxRecord member : settledTree()) {
                member.instance.lock.lockInterruptibly();
                try {
                    suspend(member);
                } finally {
                    member.instance.lock.unlock();
                }
            }
            return record;
        });
    }

    @Override
    public void withdraw(int port) {
        if (!caller.admitted(record).ports.withdraw(port)) {
            throw new SandboxException(NOT_FOUND, "Port " + port + " is not exposed.");
        }
    }

    @Override
    public Lease lease(Duration time) {
        if (!time.isPositive() || time.compareTo(MAX_LEASE_TIME) > 0) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A lease's ttl must be above 0 and at most 24h. Renew it before it ends.");
        }
        AtomicReference<Lease> taken = new AtomicReference<>();
        change("lease", SandboxOptions.defaults(), () -> {
            taken.set(new Lease(
                    record.activeLease().map(Lease::token).orElseGet(() -> "lease_" + Ids.randomHex(16)),
                    Instant.now().plus(time).truncatedTo(ChronoUnit.MILLIS)));
            record.lease = taken.get();
        });
        return requireNonNull(taken.get());
    }

    @Override
    public void endLease() {
        change("lease", SandboxOptions.defaults(), () -> record.lease = null);
    }

    @Override
    public Feed logs(Instant since, boolean follow) {
        return record.events.read(since, follow);
    }

    private void suspend(SandboxRecord member) throws InterruptedException {
        Optional<Instance.Running> running = member.instance.running();
        if (member.calls.get() > 0) {
            throw new SandboxException(
                    CONFLICT, "A call is running in " + member.id + ". Wait for it, or stop the sandbox instead.");
        }
        if (running.isPresent()) {
            member.instance.suspend(running.get());
        }
        service.stop(member, "was suspended");
    }

    /** A launch that is still under way would start the machine again. */
    private List<SandboxRecord> settledTree() throws InterruptedException {
        requireControl();
        service.registry.await(
                () -> record.ending != null || record.state != SandboxInfo.State.CREATING,
                service.settings.queueTimeout());
        if (info().state() == SandboxInfo.State.CREATING) {
            throw new SandboxException(NOT_READY, "The sandbox is still being created. Wait for it, or delete it.");
        }
        return service.registry.locked(
                () -> record.tree().map(caller::admitted).toList().reversed());
    }

    /** The options are only checked, against what the sandbox could have asked for at its birth. */
    private void change(String what, SandboxOptions wanted, Runnable step) {
        (record.parent == null ? Grant.of(caller.tenant(), service.offer) : record.parent.grant.handedDown())
                .narrowedTo(wanted, service.offer);
        service.registry.change(() -> {
            requireControl();
            step.run();
        });
        service.keeper.save(record);
        record.events.event(EventDetails.Call.ok("set", what, caller.label()));
    }

    /** Otherwise code inside could lengthen its own life, or lock its owner out. */
    private void requireControl() {
        if (record.equals(caller.insideOf())) {
            throw new SandboxException(DENIED, "From inside, only a descendant can be changed or stopped.");
        }
        caller.admitted(record);
    }
}
