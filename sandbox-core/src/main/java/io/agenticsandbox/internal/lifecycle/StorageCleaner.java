package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.lifecycle.store.SqliteSandboxStore;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Removals;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** Erases stored disks, volumes, states and logs that nothing refers to any more. */
public final class StorageCleaner {
    private final Environment env;
    private final StorageRefs refs;
    private final SqliteSandboxStore durable;

    StorageCleaner(Environment env, StorageRefs refs, SqliteSandboxStore durable) {
        this.env = env;
        this.refs = refs;
        this.durable = durable;
    }

    /** Finishes the deletions that a crash interrupted. */
    public void eraseAbandoned() {
        refs.abandoned().forEach(this::erase);
    }

    /** Deletes logs that have no sandbox row. A log exists without its row only after a crash. */
    public void deleteOrphanLogs() throws IOException {
        List<Path> logs = Folders.list(env.settings().stateDir().resolve(SandboxEvents.FOLDER));
        Set<String> ids = logs.isEmpty() ? Set.of() : durable.allIds();
        for (Path log : logs) {
            String name = String.valueOf(log.getFileName());
            if (!ids.contains(name.substring(0, Math.max(0, name.indexOf('.'))))) {
                Files.deleteIfExists(log);
            }
        }
    }

    void erase(StorageRefs.StorageRef ref) {
        Removals.tryAndRetry(ref.name(), () -> {
            env.provider().erase(ref.name(), ref.runtime());
            refs.erased(ref.name());
        });
    }
}
