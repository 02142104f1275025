package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Lease;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A sandbox's identity and family. The registry's lock guards the mutable fields that are not volatile. */
final class SandboxRecord {
    /** What a launch was asked with, so that asking again makes no second sandbox. */
    record Request(Optional<String> key, String digest) {}

    /** What is fixed at birth besides the grant. The request is there if it was launched. */
    record Birth(
            String id,
            Instant time,
            Owner owner,
            @Nullable SandboxRecord parent,
            boolean madeInside,
            Optional<Request> request) {
        static Birth of(Caller caller, @Nullable SandboxRecord parent, Optional<Request> request) {
            return new Birth(
                    Checks.ID_PREFIX + Ids.randomHex(16),
                    Instant.now(),
                    parent == null ? caller.owner() : parent.owner,
                    parent,
                    caller.insideOf() != null,
                    request);
        }
    }

    final Birth birth;
    final String id;
    final Owner owner;
    /** Empty for the default sandbox of its namespace. */
    final @Nullable String name;

    final @Nullable SandboxRecord parent;
    final boolean ephemeral;
    final boolean preserve;
    /** It is in the database, and outlasts the server. */
    final boolean durable;

    final List<Integer> ingressPorts;
    final Grant grant;
    final MachineConfig config;
    final Rights rights;
    final GatewayAccount account;
    final SandboxEvents events;
    final Ports ports = new Ports();
    final States states = new States();
    final Instance instance;
    final Set<SandboxRecord> children = new LinkedHashSet<>();
    /** Notices that arose when no model was listening. */
    final Queue<String> unheard = new ConcurrentLinkedQueue<>();
    /** Requests that its agent is working on for callers. */
    final AtomicInteger calls = new AtomicInteger();
    /** Held while it is written to the database, so that an older description never replaces a newer. */
    final ReentrantLock saving = new ReentrantLock();

    volatile SandboxInfo.State state = SandboxInfo.State.CREATING;
    /** Why its last start failed. */
    volatile @Nullable String error;

    volatile Instant stateSince = Instant.now();

    /** When its machine started, if it has one or was left with one by an earlier server. */
    volatile @Nullable Instant machineStart;

    volatile Map<String, String> labels;
    volatile @Nullable Duration timeout;
    volatile @Nullable Duration idleTimeout;
    volatile @Nullable Lease lease;
    /** Its copy of the user's project. */
    volatile @Nullable Checkout checkout;
    /** It has reached the database. */
    volatile boolean stored;
    /** It has left the database for good. */
    volatile boolean forgotten;
    /** Why it is gone, completing "The sandbox …". */
    volatile @Nullable String ending;

    /** One of its holds stands for its background processes. */
    boolean watched;
    /** A background process has started since the watch last asked. */
    boolean watchAgain;
    /** Holds on it. */
    int users;
    /** Holds on it and on its descendants. */
    int familyUsers;

    long idleSince = System.nanoTime();
    long machineSince;
    long timeoutSince;
    boolean unclaimed;
    /** It counts against the limit on running sandboxes. */
    boolean holdsSlot;

    /** Of the options, only those count that have not gone into the grant. */
    SandboxRecord(SandboxService service, Birth birth, Grant grant, SandboxOptions options) {
        this.birth = birth;
        this.id = birth.id();
        this.owner = birth.owner();
        this.parent = birth.parent();
        this.name = options.name().orElse(null);
        this.ephemeral = options.isEphemeral();
        this.preserve =
                !ephemeral && options.preserve().orElse(service.settings.preserve() && name != null && parent == null);
        boolean lasts = preserve
                || (service.settings.durable()
                        && !ephemeral
                        && (name != null || birth.request().isPresent()));
        this.durable = lasts && (parent == null || parent.durable);
        this.ingressPorts = options.ingressPorts();
        this.labels = options.labels();
        this.timeout = options.timeout().orElse(null);
        this.idleTimeout = grant.idleTimeout();
        this.grant = grant;
        this.config = grant.config();
        this.rights = grant.rights();
        this.events = new SandboxEvents(service, owner, id, service.settings.durable() && !ephemeral, durable);
        this.account = service.gateway.account(
                id, parent == null ? id : parent.account.familyId(), rights, grant.integrations(), events::decision);
        this.instance = new Instance(service, this);
        // Nor may code inside make its own sandbox permanent by way of a child.
        if (preserve && (!durable || (birth.madeInside() && parent != null && !parent.preserve))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A child ends with its parent, so it can be preserved only if that is. Leave out on_exit.");
        }
    }

    /** Itself, its parent, and so on up to the family's head. */
    Stream<SandboxRecord> lineage() {
        return Stream.iterate(this, Objects::nonNull, member -> member.parent);
    }

    /** Itself and its descendants. Needs the registry's lock. */
    Stream<SandboxRecord> tree() {
        return Stream.concat(Stream.of(this), children.stream().flatMap(SandboxRecord::tree));
    }

    /** All that share its budget. Needs the registry's lock. */
    List<SandboxRecord> family() {
        return lineage().toList().getLast().tree().toList();
    }

    boolean isWithin(SandboxRecord ancestor) {
        return lineage().anyMatch(ancestor::equals);
    }

    Registry.@Nullable Key key() {
        return name == null ? null : new Registry.Key(owner, name);
    }

    Optional<Lease> activeLease() {
        return Optional.ofNullable(lease).filter(held -> held.expiresAt().isAfter(Instant.now()));
    }

    /** A machine that has died leaves a sandbox that is as good as stopped. */
    SandboxInfo.State shownState() {
        return state == SandboxInfo.State.RUNNING && instance.running().isEmpty() && !instance.lock.isLocked()
                ? SandboxInfo.State.STOPPED
                : state;
    }

    SandboxInfo info(RuntimeKind runtime, MachineProvider provider) {
        return new SandboxInfo(
                id,
                Optional.ofNullable(name).filter(given -> !given.isEmpty()),
                shownState(),
                runtime,
                Optional.ofNullable(parent).map(record -> record.id),
                config.image(),
                config.vcpu(),
                config.memoryBytes(),
                config.diskBytes(),
                labels,
                birth.time(),
                rights.hosts(),
                rights.capabilities(),
                ports.urls(),
                owner.namespace(),
                Optional.ofNullable(error),
                config.volumes().stream()
                        .map(volume -> VolumeMount.of(volume.name(), volume.path())
                                .withReadOnly(volume.readOnly())
                                .withSizeBytes(volume.sizeBytes()))
                        .toList(),
                Optional.ofNullable(timeout),
                Optional.ofNullable(idleTimeout),
                preserve,
                durable,
                activeLease().map(Lease::expiresAt),
                provider.isolationOf(runtime));
    }
}
