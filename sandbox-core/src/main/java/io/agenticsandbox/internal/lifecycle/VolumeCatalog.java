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
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.database.VolumeLocks;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.lifecycle.store.VolumeStore;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Every tenant's volumes. Their names belong to a namespace, as sandboxes' do. */
public final class VolumeCatalog {
    private static final int MAX_PER_SANDBOX = 8;
    private static final int MAX_PER_TENANT = 1000;
    private static final long MIN_BYTES = 8L << 20;
    private static final Duration MAX_TEARDOWN_TIME = Duration.ofMinutes(2);

    private final Settings settings;
    private final InstantSource clock;
    private final VolumeStore store;
    private final SandboxStore sandboxes;
    private final Registry registry;
    private final Quotas quotas;
    private final StorageCleaner cleaner;

    /** Storage names of volumes that one create request made, and that no other request has asked for. */
    private final Set<String> provisional = ConcurrentHashMap.newKeySet();

    VolumeCatalog(
            Environment env,
            VolumeStore store,
            SandboxStore sandboxes,
            Registry registry,
            Quotas quotas,
            StorageCleaner cleaner) {
        this.settings = env.settings();
        this.clock = env.scheduler();
        this.store = store;
        this.sandboxes = sandboxes;
        this.registry = registry;
        this.quotas = quotas;
        this.cleaner = cleaner;
    }

    public Volumes of(Caller caller) {
        return new Volumes() {
            @Override
            public Info create(Optional<String> name, long sizeBytes, boolean readOnly) {
                return info(add(caller, name.orElseGet(() -> "volume-" + Ids.randomHex(6)), sizeBytes, readOnly));
            }

            @Override
            public List<Info> list() {
                return store.list(caller.owner()).stream()
                        .map(VolumeCatalog::info)
                        .toList();
            }

            @Override
            public Info get(String name) {
                return info(existing(caller, name));
            }

            @Override
            public void delete(String name) throws InterruptedException {
                remove(attachment(
                        existing(caller, name), VolumeMount.of(name, "").withReadOnly(false)));
            }
        };
    }

    /** Makes the volumes that a request describes inline, and deletes them again if the create fails. */
    public <T> T withInlineVolumes(Caller caller, SandboxOptions wanted, SandboxEvents.Call<T> create)
            throws InterruptedException {
        List<VolumeMount> mounts = caller.insideOf() == null ? wanted.volumes().orElse(List.of()) : List.of();
        List<Attachment> made = new ArrayList<>();
        try {
            for (VolumeMount mount : mounts.size() > MAX_PER_SANDBOX ? List.<VolumeMount>of() : mounts) {
                quotas.locked(caller.tenant().name(), () -> addProvisional(caller, mount))
                        .ifPresent(made::add);
            }
            return create.run();
        } catch (InterruptedException | RuntimeException e) {
            for (Attachment volume : made) {
                try {
                    if (provisional.remove(volume.storage())) {
                        remove(volume);
                    }
                } catch (SandboxException inUse) {
                    e.addSuppressed(inUse);
                }
            }
            throw e;
        } finally {
            made.forEach(volume -> provisional.remove(volume.storage()));
        }
    }

    /** Attaches the volumes, and creates any missing volume whose mount gives a size. */
    MachineConfig attach(MachineConfig config, List<VolumeMount> mounts, Caller caller) {
        checkPaths(config, mounts);
        return config.withVolumes(mounts.stream()
                .map(mount -> attachment(quotas.locked(caller.tenant().name(), () -> findOrAdd(caller, mount)), mount))
                .toList());
    }

    /** Locks the volumes of a machine that is about to start. A volume stays with the runtime that first used it. */
    VolumeLocks.Claim claim(List<Attachment> volumes, RuntimeKind runtime) throws InterruptedException {
        for (Attachment volume : volumes) {
            awaitTeardowns(volume);
            RuntimeKind first = store.bind(volume.storage(), runtime).orElseThrow(() -> missing(volume.name()));
            if (first != runtime) {
                throw new SandboxException(
                        CONFLICT,
                        "The volume " + volume.name() + " is in the format of " + first.label()
                                + ". Use that runtime, or another volume.");
            }
        }
        return VolumeLocks.claim(settings.stateDir(), volumes);
    }

    private VolumeStore.Row existing(Caller caller, String name) {
        return store.find(caller.owner(), name).orElseThrow(() -> missing(name));
    }

    private Optional<Attachment> addProvisional(Caller caller, VolumeMount mount) {
        Optional<VolumeStore.Row> found = store.find(caller.owner(), mount.volume());
        found.ifPresent(row -> provisional.remove(row.storage()));
        if (found.isPresent() || mount.sizeBytes().isEmpty()) {
            return Optional.empty();
        }
        VolumeStore.Row row = findOrAdd(caller, mount);
        provisional.add(row.storage());
        return Optional.of(attachment(row, mount.withReadOnly(false)));
    }

    private VolumeStore.Row findOrAdd(Caller caller, VolumeMount mount) {
        return store.find(caller.owner(), mount.volume())
                .orElseGet(() -> add(
                        caller, mount.volume(), mount.sizeBytes().orElseThrow(() -> missing(mount.volume())), false));
    }

    private VolumeStore.Row add(Caller caller, String name, long sizeBytes, boolean readOnly) {
        Checks.name("volume", name);
        if (sizeBytes < MIN_BYTES) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A volume needs a size of at least 8M. A bare number counts bytes.");
        }
        if (sizeBytes > settings.maxDiskBytes()) {
            throw new SandboxException(
                    DENIED,
                    "A volume may have " + Quantities.formatSize(settings.maxDiskBytes()) + " at most (--max-disk).");
        }
        String tenant = caller.owner().tenant();
        VolumeStore.Row row =
                new VolumeStore.Row("volume-" + Ids.randomHex(12), tenant, name, sizeBytes, readOnly, clock.instant());
        return quotas.locked(tenant, () -> {
            quotas.admitDisk(caller.tenant(), sizeBytes);
            if (store.countOf(tenant) >= MAX_PER_TENANT) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A tenant may have " + MAX_PER_TENANT + " volumes. Delete one.");
            }
            if (!store.insert(caller.owner().namespace(), row)) {
                throw new SandboxException(
                        CONFLICT, "A volume named " + name + " exists. Use it, or choose another name.");
            }
            return row;
        });
    }

    private void remove(Attachment volume) throws InterruptedException {
        awaitTeardowns(volume);
        if (sandboxes.uses(volume.tenant(), volume.storage())) {
            throw new SandboxException(CONFLICT, "A sandbox has the volume " + volume.name() + ". Delete that first.");
        }
        VolumeLocks.Claim claim = VolumeLocks.claim(settings.stateDir(), List.of(volume));
        List<StorageRefs.StorageRef> files;
        try {
            files = store.delete(volume.storage());
            claim.files().forEach(file -> file.toFile().delete());
        } finally {
            claim.release();
        }
        files.forEach(cleaner::erase);
    }

    /**
     * Waits for background teardowns of deleted sandboxes that use the volume, so that its next user is not refused.
     */
    private void awaitTeardowns(Attachment volume) throws InterruptedException {
        registry.awaitRemovals(
                sandbox -> !sandbox.machine.lock.isHeldByCurrentThread()
                        && sandbox.spec().volumes().stream()
                                .anyMatch(own -> own.storage().equals(volume.storage())),
                MAX_TEARDOWN_TIME);
    }

    private void checkPaths(MachineConfig config, List<VolumeMount> mounts) {
        if (mounts.size() > MAX_PER_SANDBOX
                || mounts.stream().map(VolumeMount::volume).distinct().count() < mounts.size()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A sandbox may have " + MAX_PER_SANDBOX + " volumes, each at one path.");
        }
        List<String> taken =
                new ArrayList<>(config.hasMounts() ? settings.files().mounts().keySet() : List.of());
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

    private static Attachment attachment(VolumeStore.Row row, VolumeMount mount) {
        if (mount.sizeBytes().filter(size -> size != row.size()).isPresent()) {
            throw new SandboxException(
                    CONFLICT,
                    "The volume " + row.name() + " exists with the size " + Quantities.formatSize(row.size())
                            + ". Leave out size, or choose another name.");
        }
        return new Attachment(
                row.name(),
                row.storage(),
                row.tenant(),
                mount.path(),
                row.size(),
                mount.readOnly().orElse(row.readOnly()));
    }

    private static Volumes.Info info(VolumeStore.Row row) {
        return new Volumes.Info(row.name(), row.size(), row.readOnly(), row.createdAt());
    }

    private static SandboxException missing(String name) {
        return new SandboxException(NOT_FOUND, "There is no volume " + quote(name) + ". Create it, or give it a size.");
    }
}
