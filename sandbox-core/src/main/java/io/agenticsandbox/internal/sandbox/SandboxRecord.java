package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.internal.gateway.Account;
import io.agenticsandbox.internal.rights.Rights;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.internal.workspace.Checkout;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.system.Ids;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A sandbox's identity and family. The registry's lock guards the mutable fields. */
final class SandboxRecord {
    static final String ID_PREFIX = "sb_";

    final String id = ID_PREFIX + Ids.randomHex(16);
    final String namespace;
    final @Nullable String name;
    final @Nullable SandboxRecord parent;
    final boolean ephemeral;
    final Shape shape;
    final Map<String, String> env;
    final Map<String, String> labels;
final @Nullable Duration idleTimeout;
final Instant createdAt = Instant.now();
final Rights rights;
final Account account;
final Ports ports = new Ports();

/** Notices that arose when no model was listening. */
final Queue<String> unheard = new ConcurrentLinkedQueue<>();

final Instance instance = new Instance();
    final Set<SandboxRecord> children = new LinkedHashSet<>();

    /** Its copy of the user's project. */
volatile @Nullable Checkout checkout;

/** One of its leases stands for its background processes. */
boolean watched;

/** A background process has started since the watch last asked. */
boolean watchAgain;

/** Leases on it. */ int users;

    /** Leases on it and on its descendants. */
    int familyUsers;

    long idleSince = System.nanoTime();
    boolean unclaimed;

    /** It counts against the limit on running sandboxes. */
    boolean holdsSlot;

    /** Why it is gone, completing "The sandbox …". */
    volatile @Nullable String ending;

    SandboxRecord(SandboxService service, String namespace, @Nullable SandboxRecord parent, SandboxOptions options) {
        this.namespace = namespace;
        this.name = options.name().orElse(null);
        this.parent = parent;
        this.ephemeral = options.isEphemeral();
        this.shape = Shapes.of(options, parent == null ? null : parent.shape, service.settings);
this.rights = (parent == null ? service.gateway.rights() : parent.rights).narrowedTo(options.allowedHosts(), options.capabilities());
this.account = service.gateway.account(id, parent == null ? id : parent.account.familyId(), rights);
this.labels = options.labels();
this.idleTimeout = options.idleTimeout().orElse(null);
        Map<String, String> variables = new HashMap<>(parent == null ? service.settings.env() : parent.env);
        variables.putAll(options.env());
        this.env = Map.copyOf(variables);
    }

SandboxInfo info(RuntimeKind runtime) {
    SandboxInfo.State state = instance.running().isPresent() ? SandboxInfo.State.RUNNING
            : instance.everStarted() ? SandboxInfo.State.STOPPED : SandboxInfo.State.CREATING;
    return new SandboxInfo(id, Optional.ofNullable(name), state, runtime, Optional.ofNullable(parent).map(record -> record.id),
            shape.image(), shape.vcpu(), shape.memoryBytes(), shape.diskBytes(), labels, createdAt, rights.hosts(), rights.capabilities(), ports.urls());
}
}
