package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.VmInit;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.channel.Channel;
import io.agenticsandbox.internal.channel.ChannelClosedException;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.system.Folders;
import io.agenticsandbox.internal.system.Ids;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** A running guest and the channel to its agent. */
record VmMachine(Blueprint blueprint, Path disk, Vm vm, Agent agent) implements Machine {
    private static final Duration LONGEST_FLUSH = Duration.ofMinutes(1);

    static VmMachine start(Blueprint blueprint, Path disk, VmPlan.Source source)
            throws IOException, InterruptedException {
        Vm vm = blueprint
                .hypervisor()
                .start(new VmPlan(blueprint.shape(), blueprint.root(), disk, blueprint.data(), source));
        try {
            if (source instanceof VmPlan.Boot) {
                vm.monitor().awaitConsole(VmInit.READY, blueprint.startDeadline());
            }
            Agent agent =
                    new Agent(attach(blueprint, vm), blueprint.hypervisor().slowdown());
            agent.call(withTime("resume").put("entropy", Ids.randomHex(32)));
            return new VmMachine(blueprint, disk, vm, agent);
        } catch (IOException | SandboxException e) {
            throw vm.monitor().abandon(e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            vm.monitor().destroy();
            throw e;
        }
    }

    static JsonObject withTime(String operation) {
        return Agent.request(operation).put("time", System.currentTimeMillis() / 1e3);
    }

    @Override
    public void destroy() throws IOException, InterruptedException {
        agent.disconnect("it was stopped");
        vm.monitor().destroy();
    }

    @Override
    public void flush() throws InterruptedException {
        agent.call(Agent.request("sync"), LONGEST_FLUSH, null, Agent.Receiver.NONE);
    }

    @Override
    public Optional<Snapshot> snapshot() throws IOException, InterruptedException {
        if (blueprint.shape().gpu()) {
            return Optional.empty();
        }
        VmSnapshot snapshot = new VmSnapshot(blueprint, blueprint.newPath("snapshot"), false);
        try {
            try {
                freezeInto(snapshot.folder());
            } finally {
                vm.resume();
                agent.reattach(attach(blueprint, vm));
            }
            agent.call(withTime("resume"));
            return Optional.of(snapshot);
        } catch (IOException | InterruptedException | RuntimeException e) {
            snapshot.delete();
            throw e;
        }
    }

    /** Leaves the guest paused. */
    void freezeInto(Path folder) throws IOException, InterruptedException {
        agent.detach(Blueprint.ATTACH_KEY);
        vm.pause();
        vm.save(Folders.createPrivate(folder));
        Folders.copySparse(disk, folder.resolve(Monitor.DISK));
    }

    private static Channel attach(Blueprint blueprint, Vm vm) throws IOException, InterruptedException {
        try {
            return Channel.open(vm.connect(), Channel.attachGreeting(Blueprint.ATTACH_KEY), blueprint.startDeadline());
        } catch (ChannelClosedException e) {
            throw new IOException(e.getMessage(), e);
        }
    }
}
