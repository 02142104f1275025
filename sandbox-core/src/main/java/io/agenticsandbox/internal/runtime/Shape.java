package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What cannot change once a sandbox has started. Pooled sandboxes serve only their own shape.
 *
 * @param runtime null for the one that the server chose
 * @param hasMounts it sees the operator's read-only folders
 * @param builds its user is root, on a writable copy of the image that counts toward its disk
 * @param preserved its files are kept until it is deleted
 */
public record Shape(
        String image,
        int vcpu,
        long memoryBytes,
        long diskBytes,
        boolean gpu,
        @Nullable RuntimeKind runtime,
        boolean hasMounts,
        List<Attachment> volumes,
        boolean builds,
        boolean preserved) {
    public static Shape defaultOf(Settings settings) {
        return new Shape(
                settings.image(),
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

    public Shape withImage(String value) {
        return new Shape(value, vcpu, memoryBytes, diskBytes, gpu, runtime, hasMounts, volumes, builds, preserved);
    }

    public Shape withSize(int processors, long memory, long disk) {
        return new Shape(image, processors, memory, disk, gpu, runtime, hasMounts, volumes, builds, preserved);
    }

    public Shape withGpu(boolean value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, value, runtime, hasMounts, volumes, builds, preserved);
    }

    public Shape on(RuntimeKind value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, gpu, value, hasMounts, volumes, builds, preserved);
    }

    public Shape withMounts(boolean value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, gpu, runtime, value, volumes, builds, preserved);
    }

    public Shape withPreserved(boolean value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, gpu, runtime, hasMounts, volumes, builds, value);
    }

    /** Sorted, so that a volume is mounted before those inside it. */
    public Shape withVolumes(List<Attachment> value) {
        return new Shape(
                image,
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
    public Shape forBuild() {
        return new Shape(image, vcpu, memoryBytes, diskBytes, false, runtime, false, List.of(), true, false);
    }

    public boolean writesVolumes() {
        return volumes.stream().anyMatch(volume -> !volume.readOnly());
    }

    public boolean hasVolumeAt(String path) {
        return volumes.stream().anyMatch(volume -> volume.path().equals(path));
    }
}
