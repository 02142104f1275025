package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What cannot change once a sandbox has started. Pooled sandboxes serve only their own configuration.
 *
 * @param imageVersion null for the current one
 * @param runtime null for the one that the server chose
 * @param hasMounts it sees the operator's read-only folders
 * @param builds its user is root, on a writable copy of the image that counts toward its disk
 * @param preserved its files are kept until it is deleted
 */
public record MachineConfig(
        String image,
        @Nullable String imageVersion,
        int vcpu,
        long memoryBytes,
        long diskBytes,
        boolean gpu,
        @Nullable RuntimeKind runtime,
        boolean hasMounts,
        List<Attachment> volumes,
        boolean builds,
        boolean preserved) {
    public static MachineConfig defaultOf(Settings settings) {
        return new MachineConfig(
                settings.image(),
                null,
                settings.vcpu(),
                settings.memoryBytes(),
                settings.diskBytes(),
                settings.gpu(),
                null,
                !settings.files().mounts().isEmpty(),
                List.of(),
                false,
                false);
    }

    public MachineConfig withImage(String value) {
        return value.equals(image) ? this : withImage(value, null);
    }

    public MachineConfig withImage(String name, @Nullable String version) {
        return new MachineConfig(
                name, version, vcpu, memoryBytes, diskBytes, gpu, runtime, hasMounts, volumes, builds, preserved);
    }

    public MachineConfig withSize(int processors, long memory, long disk) {
        return new MachineConfig(
                image, imageVersion, processors, memory, disk, gpu, runtime, hasMounts, volumes, builds, preserved);
    }

    public MachineConfig withGpu(boolean value) {
        return new MachineConfig(
                image,
                imageVersion,
                vcpu,
                memoryBytes,
                diskBytes,
                value,
                runtime,
                hasMounts,
                volumes,
                builds,
                preserved);
    }

    public MachineConfig on(RuntimeKind value) {
        return new MachineConfig(
                image, imageVersion, vcpu, memoryBytes, diskBytes, gpu, value, hasMounts, volumes, builds, preserved);
    }

    public MachineConfig withMounts(boolean value) {
        return new MachineConfig(
                image, imageVersion, vcpu, memoryBytes, diskBytes, gpu, runtime, value, volumes, builds, preserved);
    }

    public MachineConfig withPreserved(boolean value) {
        return new MachineConfig(
                image, imageVersion, vcpu, memoryBytes, diskBytes, gpu, runtime, hasMounts, volumes, builds, value);
    }

    /** Sorted, so that a volume is mounted before those inside it. */
    public MachineConfig withVolumes(List<Attachment> value) {
        return new MachineConfig(
                image,
                imageVersion,
                vcpu,
                memoryBytes,
                diskBytes,
                gpu,
                runtime,
                hasMounts,
                value.stream().sorted(Comparator.comparing(Attachment::path)).toList(),
                builds,
                preserved);
    }

    /** For building an image. It sees no mount, volume or GPU. */
    public MachineConfig forBuild() {
        return new MachineConfig(
                image, imageVersion, vcpu, memoryBytes, diskBytes, false, runtime, false, List.of(), true, false);
    }

    public boolean writesVolumes() {
        return volumes.stream().anyMatch(volume -> !volume.readOnly());
    }

    public boolean hasVolumeAt(String path) {
        return volumes.stream().anyMatch(volume -> volume.path().equals(path));
    }
}
