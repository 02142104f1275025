package io.agenticsandbox.internal.runtime.qemu;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.vm.Hypervisor;
import io.agenticsandbox.internal.runtime.vm.Kvm;
import io.agenticsandbox.internal.runtime.vm.Vm;
import io.agenticsandbox.internal.runtime.vm.VmPlan;
import io.agenticsandbox.internal.runtime.vm.VmRuntime;
import io.agenticsandbox.internal.runtime.vm.VmmProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/** Starts QEMU, as a user of its own where the server is root. */
public final class Qemu implements Hypervisor {
    private static final int EMULATION_SLOWDOWN = 10;
    private static final Duration DEADLINE = Duration.ofSeconds(60);

    private final RuntimeContext context;
    private final boolean kvm;
    private final Queue<String> freeGpus;
    private volatile String program = "";
    private volatile String version = "";

    public Qemu(RuntimeContext context) {
        this.context = context;
        this.kvm = Kvm.obstacle(context.settings().vm()).isEmpty();
        this.freeGpus = new ConcurrentLinkedQueue<>(context.settings().vm().gpuDevices());
    }

    @Override
    public RuntimeReport inspect() throws InterruptedException {
        String name = Platform.isArm() ? "qemu-system-aarch64" : "qemu-system-x86_64";
        try {
            if (!Platform.isLinux()) {
                return VmRuntime.unusable(RuntimeKind.QEMU, "it needs Linux", "Use Docker.");
            }
            program = Programs.find(name)
                    .orElseThrow(() -> new IOException(name + " is not installed"))
                    .toString();
            version = Programs.check(DEADLINE, List.of(program, "--version"), line -> {})
                    .lines()
                    .findFirst()
                    .orElse("");
        } catch (IOException e) {
            return VmRuntime.unusable(
                    RuntimeKind.QEMU,
                    String.valueOf(e.getMessage()),
                    "Install QEMU (on Debian: apt install " + (Platform.isArm() ? "qemu-system-arm" : "qemu-system-x86")
                            + ").");
        }
        return Kvm.obstacle(context.settings().vm())
                .map(obstacle -> VmRuntime.usable(
                        RuntimeKind.QEMU,
                        version + ", emulated and slow because " + obstacle.reason(),
                        obstacle.remedy()))
                .orElseGet(() -> VmRuntime.usable(RuntimeKind.QEMU, version + " with KVM", ""));
    }

    @Override
    public String identity() {
        return version + " kvm=" + kvm;
    }

    @Override
    public int slowdown() {
        return Math.max(context.settings().vm().slowdown(), kvm ? 1 : EMULATION_SLOWDOWN);
    }

    @Override
    public boolean hasVsock() {
        return false;
    }

    @Override
    public void check(MachineConfig config) {
        if (config.gpu() && context.settings().vm().gpuDevices().isEmpty()) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "QEMU has no GPU to pass through. Bind one to vfio-pci and name it with --gpu-device.");
        }
    }

    @Override
    public Vm start(VmPlan plan) throws IOException, InterruptedException {
        Optional<String> gpu = plan.config().gpu() ? Optional.of(takeGpu()) : Optional.empty();
        AtomicBoolean held = new AtomicBoolean(true);
        Runnable release = () -> gpu.filter(address -> held.getAndSet(false)).ifPresent(freeGpus::add);
        try {
            return VmmProcess.start(context, plan, launch(plan, gpu), monitor -> {
                monitor.whenEnded(release);
                QemuVm vm = new QemuVm(monitor, DEADLINE.multipliedBy(slowdown()));
                if (plan.source() instanceof VmPlan.Restore restore) {
                    vm.load(restore.folder());
                }
                return vm;
            });
        } catch (IOException | InterruptedException | RuntimeException e) {
            release.run();
            throw e;
        }
    }

    private String takeGpu() {
        String address = freeGpus.poll();
        if (address == null) {
            throw new SandboxException(QUOTA_EXCEEDED, "Every --gpu-device is in use. Delete a sandbox that has one.");
        }
        return address;
    }

    private VmmProcess.Launch launch(VmPlan plan, Optional<String> gpu) throws IOException {
        Path home = context.folder().path().resolve("vm-" + Ids.randomHex(6));
        // VFIO's devices, and locking all of the guest's memory, need the server's own rights.
        OptionalInt user = Platform.isRoot() && gpu.isEmpty() ? OptionalInt.of(SpareUsers.next()) : OptionalInt.empty();
        List<String> command = new ArrayList<>();
        if (user.isPresent()) {
            command.addAll(List.of(
                    "setpriv",
                    "--reuid=" + user.getAsInt(),
                    "--regid=" + user.getAsInt(),
                    "--no-new-privs",
                    kvm ? "--groups=" + Files.getAttribute(Kvm.DEVICE, "unix:gid") : "--clear-groups"));
        }
        command.addAll(
                List.of(program, "-name", "agentic-sandbox-" + context.folder().id()));
        command.addAll(QemuArguments.of(plan, kvm, Platform.isArm(), gpu));
        return new VmmProcess.Launch(home, home, user, command);
    }
}
