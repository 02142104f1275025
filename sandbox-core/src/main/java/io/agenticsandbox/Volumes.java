package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Named disks that outlive sandboxes. One running sandbox may write to a volume, or many may read it. */
public interface Volumes {
    /** Read-only is how it is mounted unless a sandbox says otherwise. */
    record Info(String name, long sizeBytes, boolean readOnly, Instant createdAt) {}

    /** Without a name it gets one. A name that is in use is a conflict. */
    Info create(Optional<String> name, long sizeBytes, boolean readOnly);

    List<Info> list();

    Info get(String name);

    /** A conflict while a sandbox has it, even a stopped one. */
    void delete(String name) throws InterruptedException;
}
