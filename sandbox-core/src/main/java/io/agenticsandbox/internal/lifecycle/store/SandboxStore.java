package io.agenticsandbox.internal.lifecycle.store;

import static io.agenticsandbox.ErrorCode.CONFLICT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The rows of sandboxes. A row is the truth: a controller shows a status only after it is committed here. */
public interface SandboxStore {
    /** The server is the id of the one that owns the row, or that owned it last. */
    record Row(SandboxSpec spec, SandboxStatus status, String server) {}

    /** Version 0 before it inserts the row, and the phase deleting after it removes the row. */
    record Change(SandboxSpec spec, SandboxStatus before, SandboxStatus after) {}

    /**
     * Applies all the changes or none. A row whose version is not the one before its change is a conflict, and so is a
     * name that is taken.
     *
     * @param baseline one that a new status refers to, and that may not be stored yet. A baseline is deleted with the
     *     last status that refers to it.
     */
    void commit(List<Change> changes, @Nullable Baseline baseline);

    /** Up to so many rows after the position, oldest first. */
    List<Row> list(RowFilter filter, Position after, int limit);

    /** The rows that were created with this idempotency key. */
    List<Row> withRequestKey(ScopedName key);

    Optional<Baseline> baseline(String id);

    /** Whether a sandbox of this tenant has this image, or the volume with this storage name. */
    boolean uses(String tenant, String imageOrVolume);

    /** Whether the last sandbox of this name had fewer rights than a new one would. */
    boolean isNarrowed(ScopedName name);

    void setNarrowed(ScopedName name, boolean isNarrowed);

    /** Records whether this sandbox's name may come back by itself once the sandbox has ended. */
    default void noteNarrowing(SandboxSpec spec) {
        Optional.ofNullable(spec.scopedName()).ifPresent(name -> setNarrowed(name, spec.narrowed()));
    }

    static SandboxException nameTaken(@Nullable String name) {
        return new SandboxException(CONFLICT, "A sandbox named " + name + " exists. Use it, or choose another name.");
    }

    static SandboxException staleVersion(String id) {
        return new SandboxException(
                CONFLICT, "The stored sandbox " + id + " was changed by another process. Restart this server.");
    }
}
