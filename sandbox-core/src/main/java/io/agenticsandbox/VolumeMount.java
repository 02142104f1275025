package io.agenticsandbox;

import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A named volume at a path in a sandbox. With a size, the volume is made if it is missing. Immutable. */
public final class VolumeMount implements Cloneable {
    private final String volume;
    private final String path;
    private @Nullable Boolean readOnly;
    private @Nullable Long sizeBytes;

    private VolumeMount(String volume, String path) {
        this.volume = volume;
        this.path = path;
    }

    public static VolumeMount of(String volume, String path) {
        return new VolumeMount(volume, path);
    }

    public String volume() {
        return volume;
    }

    public String path() {
        return path;
    }

    /** Sets whether the mount is read-only. Defaults to the setting that the volume was created with. */
    public VolumeMount withReadOnly(boolean value) {
        return with(copy -> copy.readOnly = value);
    }

    public Optional<Boolean> readOnly() {
        return Optional.ofNullable(readOnly);
    }

    public VolumeMount withSizeBytes(Long value) {
        return with(copy -> copy.sizeBytes = value);
    }

    public Optional<Long> sizeBytes() {
        return Optional.ofNullable(sizeBytes);
    }

    private VolumeMount with(Consumer<VolumeMount> change) {
        return Copies.changed(super::clone, change);
    }
}
