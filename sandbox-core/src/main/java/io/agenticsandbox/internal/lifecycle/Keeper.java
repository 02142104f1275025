package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes durable sandboxes to the database, and takes over those of servers that have ended. A family belongs to one
 * server at a time, and passes on only when nothing of the last one runs any more.
 */
final class Keeper {
    private static final Logger LOG = LoggerFactory.getLogger(Keeper.class);
    /** A client that restarts its server starts the new one while the old one is still ending. */
    private static final int HANDOVER_TRIES = 30;

    private static final Duration HANDOVER_PAUSE = Duration.ofMillis(100);

    private final SandboxService service;
    private final Database database;
    private final StorageRefs refs;
    private final String realm;
    private final ReentrantLock recalling = new ReentrantLock();

    Keeper(SandboxService service) {
        this.service = service;
        this.database = service.database;
        this.refs = new StorageRefs(database);
        this.realm = service.settings.durable() ? "serve" : "stdio";
    }

    /** Stores a new sandbox, and whether its name may come back by itself. */
    void admit(SandboxRecord record) {
        Registry.Key key = record.key();
        if (key != null && service.settings.durable() && record.grant.isNarrowed() != heldNarrowedRights(key)) {
            database.update(
                    record.grant.isNarrowed()
                            ? "INSERT OR IGNORE INTO narrowed_names VALUES (?, ?, ?)"
                            : "DELETE FROM narrowed_names WHERE tenant = ? AND namespace = ? AND name = ?",
                    key.owner().tenant(),
                    key.owner().namespace(),
                    key.name());
        }
        save(record);
    }

    /** Returns when the record, and its hold on its files, are on the disk. */
    void save(SandboxRecord record) {
        if (!record.durable) {
            return;
        }
        record.saving.lock();
        try {
            RuntimeKind runtime = service.runtimeOf(record).orElseThrow();
            JsonObject document = RecordDocument.of(record, runtime);
            String server = server();
            database.transaction(() -> {
                if (!record.forgotten) {
                    write(record, document, server);
                    refs.set(
                            record.id,
                            RecordDocument.storage(document).stream()
                                    .map(name -> new StorageRefs.StorageRef(name, runtime))
                                    .toList(),
                            server);
                }
                return document;
            });
            record.stored = true;
        } finally {
            record.saving.unlock();
        }
    }

    /** For a change that has happened whether or not it can be stored. */
    void saveIfPossible(SandboxRecord record) {
        try {
            save(record);
        } catch (SandboxException e) {
            LOG.warn("A change of {} could not be stored: {}", record.id, e.getMessage());
        }
    }

    void sync(SandboxRecord record, SavedState saved) {
        try {
            if (record.durable) {
                Threads.finish(() -> saved.sync(service.provider));
            }
        } catch (IOException e) {
            throw HostFaults.of("The state could not be stored", e, "Ask the operator to check the disk.");
        }
    }

    void forget(List<SandboxRecord> records) {
        List<SandboxRecord> durable =
                records.stream().filter(record -> record.durable).toList();
        if (durable.isEmpty()) {
            return;
        }
        String server = server();
        try {
            database.transaction(() -> {
                for (SandboxRecord record : durable) {
                    record.forgotten = true;
                    database.update("DELETE FROM sandboxes WHERE id = ?", record.id);
                    refs.set(record.id, List.of(), server);
                }
                return durable;
            });
        } catch (SandboxException e) {
            durable.forEach(record -> record.forgotten = false);
            throw e;
        }
    }

    boolean heldNarrowedRights(Registry.Key key) {
        return service.settings.durable()
                && !database.query(
                                "SELECT name FROM narrowed_names WHERE tenant = ? AND namespace = ? AND name = ?",
                                key.owner().tenant(),
                                key.owner().namespace(),
                                key.name())
                        .isEmpty();
    }

    /** Whether a stored sandbox of this tenant has this volume or image. */
    boolean mentions(String tenant, String name) {
        return !database.query(
                        "SELECT id FROM sandboxes WHERE tenant = ? AND instr(document, ?) LIMIT 1",
                        tenant,
                        Json.text(name))
                .isEmpty();
    }

    /** Takes over the sandbox with this id or name, if it is stored and not here yet. */
    void recall(Owner owner, String reference) throws InterruptedException {
        if (service.registry
                .withId(reference)
                .or(() -> service.registry.named(new Registry.Key(owner, reference)))
                .isPresent()) {
            return;
        }
        for (JsonObject row : database.query(
                "SELECT family, namespace FROM sandboxes WHERE realm = ? AND tenant = ? AND (id = ? OR (namespace = ? AND name = ?))",
                realm,
                owner.tenant(),
                reference,
                owner.namespace(),
                reference)) {
            for (int tries = 1;
                    owner.sees(new Owner(owner.tenant(), row.text("namespace"))) && !takeOver(row.text("family"));
                    tries++) {
                if (tries == HANDOVER_TRIES) {
                    throw new SandboxException(
                            CONFLICT,
                            "Another server on this state folder has the sandbox " + quote(reference)
                                    + ". End that one, or use another name.");
                }
                Thread.sleep(HANDOVER_PAUSE);
            }
        }
    }

    /** A shared server takes over all that it can. Others take a sandbox only when it is asked for. */
    void recallAll() throws InterruptedException {
        for (String family : service.settings.durable() ? familiesElsewhere() : List.<String>of()) {
            try {
                takeOver(family);
            } catch (SandboxException e) {
                LOG.warn("The sandbox {} cannot be taken over: {}", family, e.getMessage());
            }
        }
    }

    /** Those that are waiting to be asked for, only to be listed. */
    List<SandboxRecord> waiting() {
        return familiesElsewhere().stream()
                .map(this::rowsOf)
                .filter(rows -> !rows.isEmpty()
                        && !ServerFolder.isAlive(service.provider
                                .folder()
                                .path()
                                .resolveSibling(rows.getFirst().text("server"))))
                .flatMap(rows -> readIfPossible(rows).stream())
                .toList();
    }

    /** Finishes the deletions that a crash interrupted. */
    void tidy() throws IOException {
        refs.abandoned().forEach(this::erase);
        List<Path> logs = Folders.list(service.settings.stateDir().resolve(SandboxEvents.FOLDER));
        boolean isAlone = logs.isEmpty() || !anotherServerRuns();
        for (Path log : logs) {
            boolean isSettled =
                    Duration.between(Instant.ofEpochMilli(log.toFile().lastModified()), Instant.now())
                                    .toHours()
                            > 0;
            String id = String.valueOf(log.getFileName()).replaceFirst("\\..*", "");
            // A log begins before its row does, so a young one may be that of a sandbox that is being made.
            if ((isSettled || isAlone)
                    && service.registry.withId(id).isEmpty()
                    && database.query("SELECT id FROM sandboxes WHERE id = ?", id)
                            .isEmpty()) {
                Files.deleteIfExists(log);
            }
        }
    }

    void erase(StorageRefs.StorageRef ref) {
        Removals.tryAndRetry(ref.name(), () -> {
            service.provider.erase(ref.name(), ref.runtime());
            refs.erased(ref.name());
        });
    }

    private boolean anotherServerRuns() throws IOException {
        return Folders.list(service.settings.stateDir().toRealPath().resolve("servers")).stream()
                .anyMatch(folder -> ServerFolder.isAlive(folder) && !folder.endsWith(server()));
    }

    private void write(SandboxRecord record, JsonObject document, String server) {
        if (!database.query(
                        "SELECT id FROM sandboxes WHERE realm = ? AND tenant = ? AND namespace = ? AND name = ? AND id != ?",
                        realm,
                        record.owner.tenant(),
                        record.owner.namespace(),
                        record.name,
                        record.id)
                .isEmpty()) {
            throw new SandboxException(
                    CONFLICT, "A sandbox named " + record.name + " exists. Use it, or choose another name.");
        }
        database.update(
                "INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET document = excluded.document",
                record.id,
                realm,
                record.owner.tenant(),
                record.owner.namespace(),
                record.name,
                record.account.familyId(),
                server,
                document.toString());
    }

    /** False while another server has it. */
    private boolean takeOver(String family) throws InterruptedException {
        recalling.lockInterruptibly();
        try {
            String last = database.query("SELECT server FROM sandboxes WHERE id = ?", family).stream()
                    .map(row -> row.text("server"))
                    .findFirst()
                    .orElse(server());
            if (last.equals(server())) {
                return true;
            }
            if (!service.provider.awaitEndOf(last) || handOver(family, last, server()) == 0) {
                return false;
            }
            try {
                List<SandboxRecord> records = read(rowsOf(family));
                service.registry.change(() -> {
                    service.registry.enrol(records);
                    records.forEach(service.deadlines::watchIdle);
                });
                records.stream().filter(this::mayStillRun).forEach(this::attachTo);
                return true;
            } catch (RuntimeException e) {
                handOver(family, server(), last);
                throw e;
            }
        } finally {
            recalling.unlock();
        }
    }

    private boolean mayStillRun(SandboxRecord record) {
        return record.machineStart != null
                && service.provider.outlastsServers(service.runtimeOf(record).orElseThrow());
    }

    /** At once, because its background processes need the gateway, and its deadlines are running. */
    private void attachTo(SandboxRecord record) {
        Thread.startVirtualThread(() -> Launches.persist(service, record, () -> record.machineStart != null));
    }

    private int handOver(String family, String from, String to) {
        return database.update("UPDATE sandboxes SET server = ? WHERE family = ? AND server = ?", to, family, from);
    }

    private List<String> familiesElsewhere() {
        return database.query("SELECT id FROM sandboxes WHERE realm = ? AND id = family ORDER BY rowid", realm).stream()
                .map(row -> row.text("id"))
                .filter(id -> service.registry.withId(id).isEmpty())
                .toList();
    }

    private List<JsonObject> rowsOf(String family) {
        return database.query("SELECT server, document FROM sandboxes WHERE family = ? ORDER BY rowid", family);
    }

    /** One family that cannot be opened, such as for want of its profile, must not fail everyone's list. */
    private List<SandboxRecord> readIfPossible(List<JsonObject> rows) {
        try {
            return read(rows);
        } catch (SandboxException toldToWhoeverAsksForIt) {
            return List.of();
        }
    }

    /** A parent's row is older than its children's. */
    private List<SandboxRecord> read(List<JsonObject> rows) {
        Map<String, SandboxRecord> family = new LinkedHashMap<>();
        for (JsonObject row : rows) {
            JsonObject document = Database.json(row, "document");
            family.put(
                    document.text("id"),
                    RecordDocument.read(
                            document, document.string("parent").map(family::get).orElse(null), service));
        }
        // A call in a descendant keeps its ancestors too.
        for (SandboxRecord record : family.values()) {
            record.stored = true;
            record.lineage()
                    .filter(ancestor -> ancestor.idleSince - record.idleSince < 0)
                    .forEach(ancestor -> ancestor.idleSince = record.idleSince);
        }
        return List.copyOf(family.values());
    }

    private String server() {
        return service.provider.folder().id();
    }
}
