package io.agenticsandbox;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The operator's settings for the VM runtimes. Immutable. */
public final class VmSettings implements Cloneable {
    /** Whether /dev/kvm is used. */
    public enum Kvm {
        /** Uses /dev/kvm if it can be opened and, on x86, the processor reports vmx or svm. */
        AUTO,
        OFF,
        /** Uses /dev/kvm without the checks of {@link #AUTO}. */
        FORCE
    }

    private Kvm kvm = Kvm.AUTO;
    private @Nullable Path firecrackerDir;
    private @Nullable Path kernel;
    private @Nullable Path rootfs;
    private boolean coldBoot;
    private int slowdown = 1;
    private List<String> gpuDevices = List.of();

    private VmSettings() {}

    public static VmSettings defaults() {
        return new VmSettings();
    }

    public VmSettings withKvm(Kvm value) {
        return with(copy -> copy.kvm = value);
    }

    public Kvm kvm() {
        return kvm;
    }

    /** The folder that holds firecracker and its jailer. By default, the cache and PATH are searched. */
    public VmSettings withFirecrackerDir(Path value) {
        return with(copy -> copy.firecrackerDir = value.toAbsolutePath().normalize());
    }

    public Optional<Path> firecrackerDir() {
        return Optional.ofNullable(firecrackerDir);
    }

    /** An uncompressed kernel with its drivers built in, in place of Debian's. */
    public VmSettings withKernel(Path value) {
        return with(copy -> copy.kernel = value.toAbsolutePath().normalize());
    }

    public Optional<Path> kernel() {
        return Optional.ofNullable(kernel);
    }

    /** An ext4 file system that holds Python, in place of the default image. */
    public VmSettings withRootfs(Path value) {
        return with(copy -> copy.rootfs = value.toAbsolutePath().normalize());
    }

    public Optional<Path> rootfs() {
        return Optional.ofNullable(rootfs);
    }

    /** Boots every machine instead of restoring a template. */
    public VmSettings withColdBoot(boolean value) {
        return with(copy -> copy.coldBoot = value);
    }

    public boolean coldBoot() {
        return coldBoot;
    }

    /** Multiplies the timeouts for a machine's start and replies, for a host that is itself emulated. */
    public VmSettings withSlowdown(int value) {
        return with(copy -> copy.slowdown = value);
    }

    public int slowdown() {
        return slowdown;
    }

    /** PCI addresses of GPUs that are bound to vfio-pci, each for one QEMU sandbox at a time. */
    public VmSettings withGpuDevices(List<String> value) {
        return with(copy -> copy.gpuDevices = List.copyOf(value));
    }

    public List<String> gpuDevices() {
        return gpuDevices;
    }

    private VmSettings with(Consumer<VmSettings> change) {
        return Copies.changed(super::clone, change);
    }
}
