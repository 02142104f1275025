package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Usage;
import io.agenticsandbox.guest.VmInit;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Channel;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A running guest and the channel to its agent. */
record VmMachine(VmConfig vmConfig, Path disk, Vm vm, Agent agent) implements Machine {
    private static final Duration MAX_FLUSH_TIME = Duration.ofMinutes(1);

    static VmMachine start(VmConfig vmConfig, Path disk, VmPlan.Source source)
            throws IOException, InterruptedException {
        Vm vm = launch(vmConfig, disk, source);
        try {
            if (source instanceof VmPlan.Boot) {
                vm.monitor().awaitConsole(VmInit.READY, vmConfig.startDeadline());
            }
            Agent agent = new Agent(attach(vmConfig, vm), vmConfig.hypervisor().slowdown());
            agent.call(withTime("resume").put("entropy", Ids.randomHex(32)));
            return new VmMachine(vmConfig, disk, vm, agent);
        } catch (IOException | SandboxException e) {
            throw vm.monitor().abandon(e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            vm.monitor().destroy();
            throw e;
        }
    }

    /** The monitor has links of its own to the scratch files once it runs. */
    private static Vm launch(VmConfig vmConfig, Path disk, VmPlan.Source source)
            throws IOException, InterruptedException {
        Path scratch = vmConfig.newPath("scratch");
        try {
            List<VmPlan.Drive> drives = new ArrayList<>();
            for (Attachment volume : vmConfig.config().volumes()) {
                drives.add(VolumeFiles.attach(vmConfig, volume, scratch));
            }
            vmConfig.data().forEach(file -> drives.add(new VmPlan.Drive(file, false)));
            return vmConfig.hypervisor().start(new VmPlan(vmConfig.config(), vmConfig.root(), disk, drives, source));
        } finally {
            Threads.finish(() -> Folders.delete(scratch));
        }
    }

    @Override
    public boolean mayHaveHadOwner() {
        return true;
    }

    @Override
    public Usage usage() throws IOException {
        return vm.monitor().usage();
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
        if (!agent.isAlive()) {
            return;
        }
        List<String> written = vmConfig.config().volumes().stream()
                .filter(volume -> !volume.readOnly())
                .map(Attachment::path)
                .toList();
        agent.call(Agent.request("sync").put("freeze", written), MAX_FLUSH_TIME, null, Agent.Receiver.NONE);
    }

    /** A flush freezes the volumes that it writes. */
    @Override
    public boolean survivesFlush() {
        return !vmConfig.config().writesVolumes();
    }

    @Override
    public Optional<Snapshot> snapshot() throws IOException, InterruptedException {
        // A volume can change while a snapshot remembers its old blocks.
        if (vmConfig.config().gpu() || !vmConfig.config().volumes().isEmpty()) {
            return Optional.empty();
        }
        VmSnapshot snapshot = new VmSnapshot(vmConfig, vmConfig.newStoredPath("snapshot"), false);
        try {
            // Before the pause: a resume with no snapshot since hangs new vsock connections on Firecracker 1.16.1.
            Folders.createPrivate(snapshot.folder());
            try {
                freezeInto(snapshot.folder());
            } finally {
                vm.resume();
                agent.reattach(attach(vmConfig, vm));
            }
            agent.call(withTime("resume"));
            snapshot.seal();
            return Optional.of(snapshot);
        } catch (IOException | InterruptedException | RuntimeException e) {
            snapshot.delete();
            throw e;
        }
    }

    /** Leaves the guest paused. */
    void freezeInto(Path folder) throws IOException, InterruptedException {
        agent.detach(VmConfig.ATTACH_KEY);
        vm.pause();
        vm.save(Folders.createPrivate(folder));
        Folders.copySparse(disk, folder.resolve(VmmProcess.DISK));
    }

    private static Channel attach(VmConfig vmConfig, Vm vm) throws IOException, InterruptedException {
        try {
            return Channel.open(vm.connect(), Channel.attachGreeting(VmConfig.ATTACH_KEY), vmConfig.startDeadline());
        } catch (ChannelClosedException e) {
            throw new IOException(e.getMessage(), e);
        }
    }
}
