package io.agenticsandbox.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.database.StoredTokens;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.JsonObject;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Writes each entry as a line of JSON to two files: audit.log, which holds the latest entries of all tenants, and
 * audit/TENANT.log, which no other tenant's entries can rotate away.
 */
final class AuditLog {
    static final long DEFAULT_MAX_FILE_BYTES = 32 << 20;
    static final int MAX_OPEN_TENANT_FILES = 32;

    private final Path folder;
    private final long maxFileBytes;
    private final ReentrantLock lock = new ReentrantLock();
    private final RotatingFile combined;

    /** The least recently used comes first. */
    private final SequencedMap<String, RotatingFile> byTenant = new LinkedHashMap<>(16, 0.75f, true);

    AuditLog(Path stateDir, long maxFileBytes) {
        this.folder = stateDir.resolve("audit");
        this.maxFileBytes = maxFileBytes;
        this.combined = new RotatingFile(stateDir.resolve("audit.log"), maxFileBytes);
    }

    void add(String tenant, JsonObject entry) {
        byte[] line = (entry + "\n").getBytes(UTF_8);
        lock.lock();
        try {
            combined.append(line);
            fileOf(tenant).append(line);
        } finally {
            lock.unlock();
        }
    }

    void close() {
        lock.lock();
        try {
            combined.close();
            byTenant.values().forEach(RotatingFile::close);
        } finally {
            lock.unlock();
        }
    }

    private RotatingFile fileOf(String tenant) {
        RotatingFile file = byTenant.get(tenant);
        if (file == null) {
            if (byTenant.size() == MAX_OPEN_TENANT_FILES) {
                byTenant.pollFirstEntry().getValue().close();
            }
            file = new RotatingFile(folder.resolve(safeName(tenant) + ".log"), maxFileBytes);
            byTenant.put(tenant, file);
        }
        return file;
    }

    /** The Java API takes any text as a tenant's name. No token's tenant starts with an underscore. */
    private static String safeName(String tenant) {
        return StoredTokens.TENANT_NAME.matcher(tenant).matches()
                ? tenant
                : "_" + HexFormat.of().formatHex(Ids.sha256().digest(tenant.getBytes(UTF_8)));
    }
}
