package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.internal.gateway.Account;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.rights.Rights;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.system.Ids;
import io.agenticsandbox.internal.workspace.Checkout;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A sandbox's identity and family. The registry's lock guards the mutable fields that are not volatile. */
final class SandboxRecord {
    static final String ID_PREFIX = "sb_";

    final String id = ID_PREFIX + Ids.randomHex(16);
    final String namespace;
    final @Nullable String name;
    final @Nullable SandboxRecord parent;
    final boolean ephemeral;
    final Grant grant;
    final Shape shape;
    final Map<String, String> env;
    final Rights rights;
    final Map<String, String> labels;
    final Instant createdAt = Instant.now();
    final Account account;
    final Ports ports = new Ports();
    final States states = new States();
    final Instance instance = new Instance();
    final Set<SandboxRecord> children = new LinkedHashSet<>();

    /** Notices that arose when no model was listening. */
    final Queue<String> unheard = new ConcurrentLinkedQueue<>();

    /** Requests that its agent is working on for callers. */
    final AtomicInteger calls = new AtomicInteger();

    /** Code in an ancestor made it and chose its name, so it may not be the sandbox that a caller outside means. */
    volatile boolean madeInside;

    /** Its copy of the user's project. */
    volatile @Nullable Checkout checkout;

    /** One of its leases stands for its background processes. */
    boolean watched;

    /** A background process has started since the watch last asked. */
    boolean watchAgain;

    /** Leases on it. */
    int users;

    /** Leases on it and on its descendants. */
    int familyUsers;

    long idleSince = System.nanoTime();
    boolean unclaimed;

    /** It counts against the limit on running sandboxes. */
    boolean holdsSlot;

    /** Why it is gone, completing "The sandbox …". */
    volatile @Nullable String ending;

    /** Of the options, only the name, the labels and whether it is ephemeral count: the rest has gone into the grant. */
    SandboxRecord(
            Gateway gateway, String namespace, @Nullable SandboxRecord parent, Grant grant, SandboxOptions options) {
        this.namespace = namespace;
        this.name = options.name().map(Checks::name).orElse(null);
        this.parent = parent;
        this.ephemeral = options.isEphemeral();
        this.labels = options.labels();
        this.grant = grant;
        this.shape = grant.shape();
        this.env = grant.env();
        this.rights = grant.rights();
        this.account = gateway.account(id, parent == null ? id : parent.account.familyId(), rights);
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
        return name == null ? null : new Registry.Key(namespace, name);
    }

    SandboxInfo info(RuntimeKind runtime) {
        SandboxInfo.State state = instance.running().isPresent()
                ? SandboxInfo.State.RUNNING
                : instance.everStarted() ? SandboxInfo.State.STOPPED : SandboxInfo.State.CREATING;
        return new SandboxInfo(
                id,
                Optional.ofNullable(name),
                state,
                runtime,
                Optional.ofNullable(parent).map(record -> record.id),
                shape.image(),
                shape.vcpu(),
                shape.memoryBytes(),
                shape.diskBytes(),
                labels,
                createdAt,
                rights.hosts(),
                rights.capabilities(),
                ports.urls());
    }
}
