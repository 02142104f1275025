package io.agenticsandbox.internal.runtime.firecracker;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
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
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Starts microVMs, through the jailer where the server is root. */
public final class Firecracker implements Hypervisor {
    private static final int MAX_PROCESSORS = 32;
    private static final Duration API_DEADLINE = Duration.ofSeconds(60);

    private final RuntimeContext context;
    private volatile @Nullable Binaries binaries;

    public Firecracker(RuntimeContext context) {
        this.context = context;
    }

    @Override
    public RuntimeReport inspect() throws InterruptedException {
        Optional<Kvm.Obstacle> obstacle = Kvm.obstacle(context.settings().vm());
        if (obstacle.isPresent()) {
            return VmRuntime.unusable(
                    RuntimeKind.FIRECRACKER,
                    obstacle.get().reason(),
                    obstacle.get().remedy());
        }
        try {
            Binaries found = Binaries.find(context.settings());
            binaries = found;
            if (isJailed(found) && found.isDynamicallyLinked()) {
                throw new IOException(
                        found.firecracker() + " is dynamically linked, and the jailer can run only a static binary");
            }
            String warning =
                    found.hasVsockFaults() ? " Before 1.16.1, a restored guest can lose its connection: upgrade." : "";
            return isJailed(found)
                    ? VmRuntime.usable(RuntimeKind.FIRECRACKER, found.version() + " under the jailer", warning.strip())
                    : VmRuntime.usable(
                            RuntimeKind.FIRECRACKER,
                            found.version() + " as this user with its seccomp filter, without the jailer",
                            "The jailer needs a root server, and to lie beside firecracker." + warning);
        } catch (IOException e) {
            return VmRuntime.unusable(
                    RuntimeKind.FIRECRACKER,
                    String.valueOf(e.getMessage()),
                    "Run `agentic-sandbox setup`, or pass --firecracker-dir.");
        }
    }

    @Override
    public String identity() {
        Binaries found = requireNonNull(binaries);
        return found.version() + " " + found.firecracker().toFile().length();
    }

    @Override
    public int slowdown() {
        return context.settings().vm().slowdown();
    }

    @Override
    public boolean hasVsock() {
        return true;
    }

    @Override
    public void check(MachineConfig config) {
        if (config.gpu()) {
            throw new SandboxException(
                    UNSUPPORTED, "Firecracker cannot pass a GPU through. Use the runtime docker, bubblewrap or qemu.");
        }
        if (config.vcpu() > MAX_PROCESSORS) {
            throw new SandboxException(
                    UNSUPPORTED, "Firecracker gives a machine at most " + MAX_PROCESSORS + " processors. Lower vcpu.");
        }
    }

    @Override
    public Vm start(VmPlan plan) throws IOException, InterruptedException {
        return VmmProcess.start(context, plan, launch(), monitor -> {
            Api api = new Api(monitor, API_DEADLINE.multipliedBy(slowdown()));
            if (plan.source() instanceof VmPlan.Restore) {
                api.send(new ApiRequest.LoadSnapshot("state", "memory"));
            } else {
                api.send(
                        new ApiRequest.MachineConfig(
                                plan.config().vcpu(), plan.config().memoryBytes() >> 20),
                        new ApiRequest.BootSource("kernel", "initramfs", "console=ttyS0 " + VmPlan.Boot.ARGUMENTS),
                        drive("root", "root.ext4", true),
                        drive("disk", VmmProcess.DISK, false));
                api.send(plan.drives().entrySet().stream()
                        .map(data -> drive(
                                data.getKey(), data.getKey(), !data.getValue().writable()))
                        .toArray(ApiRequest[]::new));
                api.send(new ApiRequest.Vsock(MicroVm.VSOCK), new ApiRequest.Balloon(), new ApiRequest.InstanceStart());
            }
            return new MicroVm(monitor, api, plan.config().memoryBytes());
        });
    }

    private VmmProcess.Launch launch() {
        Binaries found = requireNonNull(binaries);
        String id = context.folder().id() + "-" + Ids.randomHex(4);
        Path home = context.folder().path().resolve("vm-" + id);
        List<String> arguments = List.of("--api-sock", Api.SOCKET, "--level", "Error");
        List<String> command = new ArrayList<>();
        if (!isJailed(found)) {
            command.addAll(List.of(found.firecracker().toString(), "--id", id));
            command.addAll(arguments);
            return new VmmProcess.Launch(home, home, OptionalInt.empty(), command);
        }
        // The namespaces and the cgroup are made around the jailer: with --new-pid-ns it would leave the process tree.
        int user = SpareUsers.next();
        command.addAll(List.of(
                found.jailer().orElseThrow().toString(),
                "--id",
                id,
                "--exec-file",
                found.firecracker().toString(),
                "--uid",
                Integer.toString(user),
                "--gid",
                Integer.toString(user),
                "--chroot-base-dir",
                home.toString(),
                "--"));
        command.addAll(arguments);
        Path jail = home.resolve(found.firecracker().getFileName()).resolve(id).resolve("root");
        return new VmmProcess.Launch(home, jail, OptionalInt.of(user), command);
    }

    private static boolean isJailed(Binaries found) {
        return found.jailer().isPresent() && Platform.isRoot();
    }

    private static ApiRequest drive(String id, String file, boolean readOnly) {
        return new ApiRequest.Drive(id, file, readOnly, VmPlan.BYTES_A_SECOND, VmPlan.OPERATIONS_A_SECOND);
    }
}
