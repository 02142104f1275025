package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.Phase;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.lifecycle.store.Position;
import io.agenticsandbox.internal.lifecycle.store.RowFilter;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Lists sandboxes from the store, including those of servers that have ended, without taking them over. */
public final class SandboxLister {
    private static final int MAX_BATCH_SIZE = 500;

    /** One listed sandbox. The controller is present if this server has loaded the sandbox. */
    public record Listed(SandboxSpec spec, SandboxInfo info, Optional<SandboxController> controller) {}

    private final Environment env;
    private final SandboxStore store;
    private final Registry registry;

    SandboxLister(Environment env, SandboxStore store, Registry registry) {
        this.env = env;
        this.store = store;
        this.registry = registry;
    }

    public SandboxPage page(Caller caller, SandboxQuery query) {
        if (query.limit() < 1) {
            throw new SandboxException(INVALID_ARGUMENT, "limit must be at least 1.");
        }
        Owner owner = caller.owner();
        SandboxController home = caller.insideOf();
        RowFilter filter = new RowFilter(
                owner.tenant(),
                query.allNamespaces() && owner.namespace().isEmpty() ? null : owner.namespace(),
                home == null ? null : home.spec().family(),
                query.parent().orElse(null),
                query.labels());
        List<Listed> found = list(
                filter,
                query.cursor().map(Position::parse).orElse(Position.START),
                query.limit() + 1L,
                one -> one.controller().map(caller::sees).orElse(home == null));
        return new SandboxPage(
                found.stream().limit(query.limit()).map(Listed::info).toList(),
                found.size() > query.limit()
                        ? Optional.of(
                                Position.of(found.get(query.limit() - 1).spec()).asCursor())
                        : Optional.empty());
    }

    /** Lists every tenant's sandboxes. */
    public List<Listed> all() {
        return list(RowFilter.ALL, Position.START, Long.MAX_VALUE, one -> true);
    }

    static SandboxInfo describe(
            Environment env,
            SandboxSpec spec,
            SandboxStatus status,
            State state,
            Grant grant,
            Map<Integer, URI> ports) {
        return new SandboxInfo(
                spec.id(),
                Optional.ofNullable(spec.name()).filter(name -> !name.isEmpty()),
                state,
                spec.runtime(),
                Optional.ofNullable(spec.parent()),
                spec.image(),
                spec.vcpu(),
                spec.memory(),
                spec.disk(),
                status.labels(),
                spec.createdAt(),
                grant.rights().hosts(),
                grant.rights().capabilities().stream()
                        .filter(name -> !name.equals(Rights.ROOT)
                                || env.provider().rootRefusal(spec.runtime()).isEmpty())
                        .toList(),
                ports,
                spec.namespace(),
                Optional.ofNullable(
                        status.phase() instanceof Phase.UnstoredFailure failure ? failure.error() : status.error()),
                spec.volumes().stream()
                        .map(volume -> VolumeMount.of(volume.name(), volume.path())
                                .withReadOnly(volume.readOnly())
                                .withSizeBytes(volume.size()))
                        .toList(),
                status.timeout(),
                status.idleTimeout(),
                spec.preserve(),
                spec.durable(),
                status.activeLease(env.scheduler().instant()).map(Lease::expiresAt),
                env.provider().isolationOf(spec.runtime()));
    }

    /** Reads in batches, because some rows are left out. */
    private List<Listed> list(RowFilter filter, Position start, long count, Predicate<Listed> isVisible) {
        registry.requireOpen();
        int batchSize = (int) Math.min(count, MAX_BATCH_SIZE);
        Map<String, Boolean> liveServers = new HashMap<>();
        List<Listed> found = new ArrayList<>();
        Position after = start;
        while (found.size() < count) {
            List<SandboxStore.Row> rows = store.list(filter, after, batchSize);
            rows.forEach(row -> listed(row, liveServers).filter(isVisible).ifPresent(found::add));
            if (rows.size() < batchSize) {
                break;
            }
            after = Position.of(rows.getLast().spec());
        }
        return found;
    }

    private Optional<Listed> listed(SandboxStore.Row row, Map<String, Boolean> liveServers) {
        SandboxSpec spec = row.spec();
        ServerFolder own = env.provider().folder();
        boolean isOwn = !spec.durable() || row.server().equals(own.id());
        Optional<SandboxController> loaded = isOwn ? registry.withId(spec.id()) : registry.peek(spec.id());
        if (isOwn || loaded.isPresent()) {
            return loaded.map(sandbox -> new Listed(spec, sandbox.info(), loaded));
        }
        if (liveServers.computeIfAbsent(
                row.server(), id -> ServerFolder.isAlive(own.path().resolveSibling(id)))) {
            return Optional.empty();
        }
        SandboxStatus status = Transitions.apply(
                        spec,
                        row.status(),
                        new LifecycleEvent.Recovered(false),
                        env.scheduler().instant())
                .status();
        if (status.deletionReason().isPresent()) {
            return Optional.empty();
        }
        try {
            Grant grant = StoredGrants.of(spec, status, env.policy());
            return Optional.of(
                    new Listed(spec, describe(env, spec, status, status.state(), grant, Map.of()), Optional.empty()));
        } catch (SandboxException toldToWhoeverAsksForIt) {
            // A sandbox that cannot be opened, for example because its profile is missing, must not fail the whole
            // list.
            return Optional.empty();
        }
    }
}
