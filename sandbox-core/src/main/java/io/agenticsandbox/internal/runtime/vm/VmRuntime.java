package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.Snapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Runs each sandbox in a virtual machine, restored from a template of its configuration. */
public final class VmRuntime implements SandboxRuntime {
    private record Prepared(VmConfig vmConfig, String fingerprint, String imageKey) {}

    private final RuntimeContext context;
    private final Hypervisor hypervisor;
    private final Map<MachineConfig, Prepared> preparedByConfig = new ConcurrentHashMap<>();

    public VmRuntime(RuntimeContext context, Hypervisor hypervisor) {
        this.context = context;
        this.hypervisor = hypervisor;
    }

    /** The report of a monitor that can run. The guest's own kernel enforces its limits. */
    public static RuntimeReport usable(RuntimeKind kind, String detail, String remedy) {
        Map<String, String> limits = new LinkedHashMap<>();
        limits.put("memory", "the machine's size");
        limits.put("cpu", "the machine's size");
        limits.put("processes", "cgroup in the guest");
        limits.put("disk", "the disk's size, and a rate");
        return new RuntimeReport(kind, true, detail, remedy, limits);
    }

    public static RuntimeReport unusable(RuntimeKind kind, String reason, String remedy) {
        return new RuntimeReport(kind, false, reason, remedy, Map.of());
    }

    /** A runtime that the settings name has no fallback, so its first sandbox serves as the trial. */
    @Override
    public RuntimeReport probe() throws InterruptedException {
        RuntimeReport report = hypervisor.inspect();
        if (!report.usable() || context.settings().runtime().isPresent()) {
            return report;
        }
        try {
            if (!isBuilt()) {
                return unusable(
                        report.runtime(),
                        "its image is not built",
                        "Run `agentic-sandbox image build --runtime "
                                + report.runtime().label() + "`.");
            }
            MachineConfig config = MachineConfig.defaultOf(context.settings());
            prepare(config);
            Disk disk = createDisk(config);
            try {
                disk.start().destroy();
            } finally {
                disk.delete();
            }
            return report;
        } catch (IOException | SandboxException e) {
            return unusable(
                    report.runtime(),
                    "a trial guest failed: " + e.getMessage(),
                    "Mend that, or name another --runtime.");
        }
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException {
        context.build(context.image(Image.KERNEL), ImageFormat.KERNEL, builder, progress);
        Optional<Path> own = context.settings().vm().rootfs();
        return own.isPresent() ? own.get().toString() : context.build(ImageFormat.DISK, builder, progress);
    }

    @Override
    public String imageVersion(MachineConfig config) throws IOException, InterruptedException {
        return context.image(config).version();
    }

    @Override
    public String rootRefusal() {
        return RootPolicy.refusal(context.settings(), RootPolicy.Exposure.VM);
    }

    /** A GPU that is passed through serves one machine. */
    @Override
    public int maxPooled(MachineConfig config) {
        return config.gpu() ? 0 : Integer.MAX_VALUE;
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        prepared(config);
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        Prepared prepared = prepared(config);
        if (config.builds()) {
            return VmDisk.copyOfRoot(prepared.vmConfig());
        }
        return config.gpu()
                        || !config.volumes().isEmpty()
                        || context.settings().vm().coldBoot()
                ? VmDisk.empty(prepared.vmConfig())
                : Templates.obtain(prepared.vmConfig(), prepared.fingerprint()).newDisk();
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return VmDisk.open(prepared(config).vmConfig(), name);
    }

    @Override
    public Snapshot openSnapshot(MachineConfig config, String name) throws IOException, InterruptedException {
        return new VmSnapshot(prepared(config).vmConfig(), context.folder().stored(name), false);
    }

    /** Does not cache configurations with volumes, because there can be too many of them. */
    private Prepared prepared(MachineConfig config) throws IOException, InterruptedException {
        Prepared prepared = preparedByConfig.get(config);
        String imageKey = context.image(config).key();
        if (prepared == null || !prepared.imageKey().equals(imageKey)) {
            hypervisor.check(config);
            VmConfig vmConfig = VmConfig.of(context, hypervisor, config);
            prepared = new Prepared(vmConfig, vmConfig.fingerprint(), imageKey);
            if (config.volumes().isEmpty()) {
                preparedByConfig.put(config, prepared);
            }
        }
        return prepared;
    }

    private boolean isBuilt() throws IOException, InterruptedException {
        return context.image(Image.KERNEL).has(ImageFormat.KERNEL)
                && (context.settings().vm().rootfs().isPresent()
                        || context.image(context.settings().image()).has(ImageFormat.DISK));
    }
}
