package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.image.Form;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.runtime.Snapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Runs each sandbox in a virtual machine, restored from a template of its shape. */
public final class VmRuntime implements SandboxRuntime {
    private record Prepared(Blueprint blueprint, String fingerprint, String imageKey) {}

    private final RuntimeContext context;
    private final Hypervisor hypervisor;
    private final Map<Shape, Prepared> shapes = new ConcurrentHashMap<>();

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

    /** A runtime that was named has no fallback to choose, so its first sandbox is its trial. */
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
            Shape shape = Shape.defaultOf(context.settings());
            prepare(shape);
            Disk disk = createDisk(shape);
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
        context.build(Image.KERNEL, Form.KERNEL, builder, progress);
        Optional<Path> own = context.settings().vm().rootfs();
        return own.isPresent()
                ? own.get().toString()
                : context.build(context.settings().image(), Form.DISK, builder, progress);
    }

    /** A GPU that is passed through serves one machine. */
    @Override
    public int mostPooled(Shape shape) {
        return shape.gpu() ? 0 : Integer.MAX_VALUE;
    }

    @Override
    public void prepare(Shape shape) throws IOException, InterruptedException {
        prepared(shape);
    }

    @Override
    public Disk createDisk(Shape shape) throws IOException, InterruptedException {
        Prepared prepared = prepared(shape);
        if (shape.builds()) {
            return VmDisk.copyOfRoot(prepared.blueprint());
        }
        return shape.gpu()
                        || !shape.volumes().isEmpty()
                        || context.settings().vm().coldBoot()
                ? VmDisk.empty(prepared.blueprint())
                : Templates.obtain(prepared.blueprint(), prepared.fingerprint()).newDisk();
    }

    @Override
    public Disk openDisk(Shape shape, String name) throws IOException, InterruptedException {
        return VmDisk.open(prepared(shape).blueprint(), name);
    }

    @Override
    public Snapshot openSnapshot(Shape shape, String name) throws IOException, InterruptedException {
        return new VmSnapshot(prepared(shape).blueprint(), context.folder().stored(name), false);
    }

    /** Shapes with volumes are too many to remember. */
    private Prepared prepared(Shape shape) throws IOException, InterruptedException {
        Prepared prepared = shapes.get(shape);
        String imageKey = context.image(shape.image()).key();
        if (prepared == null || !prepared.imageKey().equals(imageKey)) {
            hypervisor.check(shape);
            Blueprint blueprint = Blueprint.of(context, hypervisor, shape);
            prepared = new Prepared(blueprint, blueprint.fingerprint(), imageKey);
            if (shape.volumes().isEmpty()) {
                shapes.put(shape, prepared);
            }
        }
        return prepared;
    }

    private boolean isBuilt() throws IOException, InterruptedException {
        return context.image(Image.KERNEL).has(Form.KERNEL)
                && (context.settings().vm().rootfs().isPresent()
                        || context.image(context.settings().image()).has(Form.DISK));
    }
}
