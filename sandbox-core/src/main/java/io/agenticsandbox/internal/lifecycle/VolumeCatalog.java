package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import com.github.dockerjava.api.model.Info;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.database.VolumeLocks;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Every tenant's volumes. Their names belong to a namespace, as sandboxes' do. */
final class VolumeCatalog {
    private static final int MAX_PER_SANDBOX = 8;
    private static final int MAX_PER_TENANT = 1000;
    private static final long MIN_BYTES = 8L << 20;
    private static final Duration MAX_TEARDOWN_TIME = Duration.ofMinutes(2);

    private final SandboxService service;
    private final Database database;

    VolumeCatalog(SandboxService service) {
        this.service = service;
        this.database = service.database;
    }

    Volumes of(Caller caller) {
        return new Volumes() {
            @Override
            public Info create(Optional<String> name, long sizeBytes, boolean readOnly) {
                return info(add(caller, name.orElseGet(() -> "volume-" + Ids.randomHex(6)), sizeBytes, readOnly));
            }

            @Override
            public List<Info> list() {
                return database
                        .query(
                                "SELECT * FROM volumes WHERE tenant = ? AND namespace = ? ORDER BY rowid",
                                caller.owner().tenant(),
                                caller.owner().namespace())
                        .stream()
                        .map(VolumeCatalog::info)
                        .toList();
            }

            @Override
            public Info get(String name) {
                return info(find(caller, name).orElseThrow(() -> missing(name)));
            }

            @Override
            public void delete(String name) throws InterruptedException {
                remove(attachment(
                        find(caller, name).orElseThrow(() -> missing(name)),
                        VolumeMount.of(name, "").withReadOnly(false)));
            }
        };
    }

    /** Makes those that are missing and have a size. */
    MachineConfig attach(MachineConfig config, List<VolumeMount> mounts, Caller caller) {
        checkPaths(config, mounts);
        return config.withVolumes(mounts.stream()
                .map(mount -> service.registry.locked(() -> attachment(
                        find(caller, mount.volume())
                                .orElseGet(() -> add(
                                        caller,
                                        mount.volume(),
                                        mount.sizeBytes().orElseThrow(() -> missing(mount.volume())),
                                        false)),
                        mount)))
                .toList());
    }

    /** For a machine that is about to start. A volume stays with the runtime that first used it. */
    VolumeLocks.Claim claim(List<Attachment> volumes, RuntimeKind runtime) throws InterruptedException {
        StorageRefs refs = new StorageRefs(database);
        for (Attachment volume : volumes) {
            awaitLeavers(volume);
            database.transaction(() -> {
                if (database.query("SELECT name FROM volumes WHERE storage = ?", volume.storage())
                        .isEmpty()) {
                    throw missing(volume.name());
                }
                List<StorageRefs.StorageRef> held = refs.of(volume.storage());
                if (held.isEmpty()) {
                    refs.set(volume.storage(), List.of(new StorageRefs.StorageRef(volume.storage(), runtime)), "");
                } else if (held.getFirst().runtime() != runtime) {
                    throw new SandboxException(
                            CONFLICT,
                            "The volume " + volume.name() + " is in the format of "
                                    + held.getFirst().runtime().label() + ". Use that runtime, or another volume.");
                }
                return held;
            });
        }
        return VolumeLocks.claim(service.settings.stateDir(), volumes);
    }

    long bytesOf(Tenant tenant) {
        return database.query("SELECT size FROM volumes WHERE tenant = ?", tenant.name()).stream()
                .mapToLong(row -> row.integer("size").orElse(0L))
                .sum();
    }

    private JsonObject add(Caller caller, String name, long sizeBytes, boolean readOnly) {
        Checks.name("volume", name);
        if (sizeBytes < MIN_BYTES) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A volume needs a size of at least 8M. A bare number counts bytes.");
        }
        if (sizeBytes > service.settings.maxDiskBytes()) {
            throw new SandboxException(
                    DENIED,
                    "A volume may have " + Quantities.formatSize(service.settings.maxDiskBytes())
                            + " at most (--max-disk).");
        }
        return service.registry.locked(() -> {
            Quotas.admitDisk(caller.tenant(), sizeBytes, service);
            if (database.query(
                                    "SELECT name FROM volumes WHERE tenant = ?",
                                    caller.tenant().name())
                            .size()
                    >= MAX_PER_TENANT) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A tenant may have " + MAX_PER_TENANT + " volumes. Delete one.");
            }
            if (database.update(
                            "INSERT OR IGNORE INTO volumes VALUES (?, ?, ?, ?, ?, ?, ?)",
                            "volume-" + Ids.randomHex(12),
                            caller.owner().tenant(),
                            caller.owner().namespace(),
                            name,
                            sizeBytes,
                            readOnly,
                            Instant.now().toString())
                    == 0) {
                throw new SandboxException(
                        CONFLICT, "A volume named " + name + " exists. Use it, or choose another name.");
            }
            return find(caller, name).orElseThrow(() -> missing(name));
        });
    }

    private void remove(Attachment volume) throws InterruptedException {
        awaitLeavers(volume);
        StorageRefs refs = new StorageRefs(database);
        List<StorageRefs.StorageRef> held = service.registry.locked(() -> {
            if (service.registry.all().stream().anyMatch(record -> has(record, volume))
                    || service.keeper.mentions(volume.tenant(), volume.storage())) {
                throw new SandboxException(
                        CONFLICT, "A sandbox has the volume " + volume.name() + ". Delete that first.");
            }
            VolumeLocks.Claim claim = VolumeLocks.claim(service.settings.stateDir(), List.of(volume));
            try {
                return database.transaction(() -> {
                    List<StorageRefs.StorageRef> stored = refs.of(volume.storage());
                    database.update("DELETE FROM volumes WHERE storage = ?", volume.storage());
                    refs.set(volume.storage(), List.of(), "");
                    claim.files().forEach(file -> file.toFile().delete());
                    return stored;
                });
            } finally {
                claim.release();
            }
        });
        held.forEach(service.keeper::erase);
    }

    /** A deleted sandbox's machine goes in the background, and its successor should not be refused for that. */
    private void awaitLeavers(Attachment volume) throws InterruptedException {
        service.registry.await(
                () -> service.registry.leaving().stream()
                        .noneMatch(record -> has(record, volume) && !record.instance.lock.isHeldByCurrentThread()),
                MAX_TEARDOWN_TIME);
    }

    private void checkPaths(MachineConfig config, List<VolumeMount> mounts) {
        if (mounts.size() > MAX_PER_SANDBOX
                || mounts.stream().map(VolumeMount::volume).distinct().count() < mounts.size()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A sandbox may have " + MAX_PER_SANDBOX + " volumes, each at one path.");
        }
        List<String> taken = new ArrayList<>(
                config.hasMounts() ? service.settings.files().mounts().keySet() : List.of());
        for (VolumeMount mount : mounts) {
            String path = mount.path();
            boolean isFree = Mounts.isFree(path)
                    || path.equals(GuestLayout.WORKSPACE)
                    || path.equals(GuestLayout.HOME + "/.cache");
            if (!isFree
                    || taken.stream()
                            .anyMatch(other -> (other + "/").startsWith(path + "/") || path.startsWith(other + "/"))) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "A volume cannot be at " + quote(path) + ". Take /workspace, " + GuestLayout.HOME
                                + "/.cache or a path of its own, such as /data, with no other volume or mount above or below it.");
            }
            taken.add(path);
        }
    }

    private Optional<JsonObject> find(Caller caller, String name) {
        return database
                .query(
                        "SELECT * FROM volumes WHERE tenant = ? AND namespace = ? AND name = ?",
                        caller.owner().tenant(),
                        caller.owner().namespace(),
                        name)
                .stream()
                .findFirst();
    }

    private static boolean has(SandboxRecord record, Attachment volume) {
        return record.config.volumes().stream().anyMatch(own -> own.storage().equals(volume.storage()));
    }

    private static Attachment attachment(JsonObject row, VolumeMount mount) {
        Volumes.Info info = info(row);
        if (mount.sizeBytes().filter(size -> size != info.sizeBytes()).isPresent()) {
            throw new SandboxException(
                    CONFLICT,
                    "The volume " + info.name() + " exists with the size " + Quantities.formatSize(info.sizeBytes())
                            + ". Leave out size, or choose another name.");
        }
        return new Attachment(
                info.name(),
                row.text("storage"),
                row.text("tenant"),
                mount.path(),
                info.sizeBytes(),
                mount.readOnly().orElse(info.readOnly()));
    }

    private static Volumes.Info info(JsonObject row) {
        return new Volumes.Info(
                row.text("name"),
                row.integer("size").orElseThrow(),
                row.integer("read_only").orElse(0L) != 0,
                Instant.parse(row.text("created_at")));
    }

    private static SandboxException missing(String name) {
        return new SandboxException(NOT_FOUND, "There is no volume " + quote(name) + ". Create it, or give it a size.");
    }
}
