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
 */
public record Shape(
        String image,
        int vcpu,
        long memoryBytes,
        long diskBytes,
        boolean gpu,
        @Nullable RuntimeKind runtime,
        boolean hasMounts,
        List<Attachment> volumes) {
    public static Shape defaultOf(Settings settings) {
        return new Shape(
                settings.image(),
                settings.vcpu(),
                settings.memoryBytes(),
                settings.diskBytes(),
                settings.gpu(),
                null,
                !settings.files().mounts().isEmpty(),
                List.of());
    }

    public Shape withImage(String value) {
        return new Shape(value, vcpu, memoryBytes, diskBytes, gpu, runtime, hasMounts, volumes);
    }

    public Shape withSize(int processors, long memory, long disk) {
        return new Shape(image, processors, memory, disk, gpu, runtime, hasMounts, volumes);
    }

    public Shape withGpu(boolean value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, value, runtime, hasMounts, volumes);
    }

    public Shape on(RuntimeKind value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, gpu, value, hasMounts, volumes);
    }

    public Shape withMounts(boolean value) {
        return new Shape(image, vcpu, memoryBytes, diskBytes, gpu, runtime, value, volumes);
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
                value.stream().sorted(Comparator.comparing(Attachment::path)).toList());
    }

    public boolean writesVolumes() {
        return volumes.stream().anyMatch(volume -> !volume.readOnly());
    }

    public boolean hasVolumeAt(String path) {
        return volumes.stream().anyMatch(volume -> volume.path().equals(path));
    }
}
