package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Named disks that outlive sandboxes. One running sandbox may write to a volume, or many may read it. */
public interface Volumes {
    /** A volume. {@code readOnly} is the default for mounts, which a sandbox can override. */
    record Info(String name, long sizeBytes, boolean readOnly, Instant createdAt) {}

    /** Creates a volume, generating a name if none is given. Fails with {@code conflict} if the name is in use. */
    Info create(Optional<String> name, long sizeBytes, boolean readOnly);

    List<Info> list();

    Info get(String name);

    /** Deletes a volume. Fails with {@code conflict} while any sandbox has it attached, even a stopped sandbox. */
    void delete(String name) throws InterruptedException;
}
