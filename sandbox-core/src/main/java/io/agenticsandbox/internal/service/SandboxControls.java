package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Environment;
import io.agenticsandbox.internal.lifecycle.Lifecycle;
import io.agenticsandbox.internal.lifecycle.RunningMachine;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.os.Ids;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One caller's controls of one sandbox. */
record SandboxControls(Environment env, Lifecycle lifecycle, Caller caller, SandboxController sandbox)
        implements Controls {
    private static final Duration MAX_LEASE_TIME = Duration.ofDays(1);

    @Override
    public SandboxInfo info() {
        Transitions.requireExists(sandbox.status());
        return sandbox.info();
    }

    @Override
    public SandboxInfo await(State state, Duration timeout) throws InterruptedException {
        sandbox.awaitState(shown -> shown == state || shown == State.FAILED, timeout);
        return info();
    }

    @Override
    public Optional<Usage> usage() throws InterruptedException {
        return sandbox.usage();
    }

    @Override
    public OptionalLong diskUsage() throws InterruptedException {
        Optional<RunningMachine> running = sandbox.running();
        return running.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(Math.max(
                        0,
                        running.get()
                                .agent()
                                .call(Agent.request("measure_disk"))
                                .integer("used")
                                .orElse(0L)));
    }

    @Override
    public Optional<Instant> timeoutEnd() {
        return sandbox.status().timeoutEnd();
    }

    @Override
    public void update(SandboxOptions wanted) {
        update(wanted, wanted.labels());
    }

    @Override
    public void setTimeouts(SandboxOptions timeouts) {
        update(timeouts, null);
    }

    @Override
    public void resize(SandboxOptions size) throws InterruptedException {
        lifecycle.resizer().resize(sandbox, size, caller);
        sandbox.events().event(EventDetails.Call.ok("set", "size", caller.label()));
    }

    @Override
    public void stop() throws InterruptedException {
        stopTree("stop", false);
    }

    @Override
    public void suspend() throws InterruptedException {
        stopTree("suspend", true);
    }

    @Override
    public void withdraw(int port) {
        if (!caller.admitted(sandbox).ports().withdraw(port)) {
            throw new SandboxException(NOT_FOUND, "Port " + port + " is not exposed.");
        }
        sandbox.events().event(EventDetails.Call.ok("withdraw_port", Integer.toString(port), caller.label()));
    }

    @Override
    public Lease lease(Duration time) {
        if (!time.isPositive() || time.compareTo(MAX_LEASE_TIME) > 0) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A lease's ttl must be above 0 and at most 24h. Renew it before it ends.");
        }
        LifecycleEvent event = new LifecycleEvent.TakeLease(caller.actor(), "lease_" + Ids.randomHex(16), time);
        return requireNonNull(change("lease", event).lease());
    }

    @Override
    public void endLease() {
        change("lease", new LifecycleEvent.EndLease(caller.actor()));
    }

    @Override
    public Feed logs(Instant since, boolean follow) {
        return sandbox.events().read(since, follow);
    }

    /** The options are checked against what the sandbox could have asked for when it was created. */
    private void update(SandboxOptions wanted, @Nullable Map<String, String> labels) {
        SandboxController parent = sandbox.parent();
        (parent == null
                        ? Grant.of(caller.tenant(), env.policy())
                        : parent.grant().handedDown())
                .narrowedTo(wanted, env.policy());
        change(
                "settings",
                new LifecycleEvent.Update(
                        caller.actor(),
                        labels,
                        wanted.timeout().orElse(null),
                        wanted.idleTimeout().orElse(null)));
    }

    private SandboxStatus change(String what, LifecycleEvent event) {
        SandboxStatus status = sandbox.apply(event);
        sandbox.events().event(EventDetails.Call.ok("set", what, caller.label()));
        return status;
    }

    private void stopTree(String operation, boolean suspends) throws InterruptedException {
        sandbox.events().call(caller, operation, "", () -> {
            Transitions.requireControl(
                    sandbox.spec(),
                    sandbox.status(),
                    caller.actor(),
                    env.scheduler().instant());
            // A launch that is still under way would start the machine again.
            sandbox.awaitState(shown -> shown != State.CREATING, env.settings().queueTimeout());
            if (info().state() == State.CREATING) {
                throw new SandboxException(NOT_READY, "The sandbox is still being created. Wait for it, or delete it.");
            }
            lifecycle.stopper().stopTree(sandbox, caller.actor(), suspends);
            return true;
        });
    }
}
