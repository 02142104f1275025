package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.lifecycle.store.SqliteSandboxStore;
import io.agenticsandbox.internal.policy.Owner;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes over the stored sandboxes of servers that have ended. A family is loaded when a caller asks for one of its
 * members, so startup time does not depend on how many are stored. A family belongs to one server at a time, and
 * changes owner only when nothing of the previous server is still running.
 */
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    /**
     * Retries are needed because a client that restarts its server starts the new one before the old one has exited.
     */
    private static final int HANDOVER_TRIES = 30;

    private static final Duration HANDOVER_PAUSE = Duration.ofMillis(100);

    private final Environment env;
    private final SqliteSandboxStore durable;
    private final SandboxStore store;
    private final Registry registry;
    private final Quotas quotas;
    private final SandboxController.Observer observer;
    private final BackgroundStarter background;
    private final Set<String> reportedFamilies = ConcurrentHashMap.newKeySet();

    Recovery(
            Environment env,
            SqliteSandboxStore durable,
            SandboxStore store,
            Registry registry,
            Quotas quotas,
            SandboxController.Observer observer,
            BackgroundStarter background) {
        this.env = env;
        this.durable = durable;
        this.store = store;
        this.registry = registry;
        this.quotas = quotas;
        this.observer = observer;
        this.background = background;
    }

    /** Finds a sandbox by id, or by name in the owner's namespace. A stored sandbox is taken over first. */
    public Optional<SandboxController> find(Owner owner, String reference) throws InterruptedException {
        boolean isId = Checks.isId(reference);
        ScopedName name = new ScopedName(owner, reference);
        Supplier<Optional<SandboxController>> loaded = () -> isId ? registry.withId(reference) : registry.named(name);
        for (int tries = 1; loaded.get().isEmpty(); tries++) {
            Optional<SandboxStore.Row> row = (isId ? durable.withId(reference) : durable.named(name))
                    .filter(found -> owner.sees(found.spec().owner()));
            if (row.isEmpty() || takeOver(row.get().spec().family())) {
                break;
            }
            if (tries == HANDOVER_TRIES) {
                throw new SandboxException(
                        CONFLICT,
                        "Another server on this state folder has the sandbox " + quote(reference)
                                + ". End that one, or use another name.");
            }
            env.scheduler().sleep(HANDOVER_PAUSE);
        }
        return loaded.get();
    }

    /** Takes over every tenant's sandboxes with this id or name, unless another server owns them. */
    public void loadAllNamed(String reference) throws InterruptedException {
        takeOverAll(durable.familiesOf(reference));
    }

    /**
     * Takes over families with exposed ports, and families whose machines may still be running, because their
     * processes need the gateway.
     */
    public void loadActive() throws InterruptedException {
        takeOverAll(durable.activeFamiliesOfOthers());
    }

    /** Takes over the families that have been unused for this long, so that their deadlines delete them. */
    public void loadUnusedFor(Duration time) throws InterruptedException {
        takeOverAll(durable.staleFamiliesOfOthers(env.scheduler().instant().minus(time)));
    }

    private void takeOverAll(List<String> families) throws InterruptedException {
        for (String family : families) {
            try {
                takeOver(family);
            } catch (SandboxException e) {
                registry.requireOpen();
                if (reportedFamilies.add(family)) {
                    LOG.warn("The sandbox {} cannot be taken over: {}", family, e.getMessage());
                }
            }
        }
    }

    /** Returns false while another server owns the family. */
    private boolean takeOver(String family) throws InterruptedException {
        String lastOwner = durable.ownerOf(family).orElse(null);
        if (lastOwner == null || lastOwner.equals(env.provider().folder().id())) {
            return true;
        }
        if (!env.provider().awaitEndOf(lastOwner)) {
            return false;
        }
        // Reads the rows only now, because the previous owner may have written to them until it ended.
        List<SandboxStore.Row> rows = durable.family(family);
        if (rows.isEmpty() || !rows.getFirst().server().equals(lastOwner)) {
            return takeOver(family);
        }
        List<SandboxController> members = controllersOf(rows);
        SandboxController head = members.getFirst();
        Optional<SandboxController> clash =
                head.locked(() -> quotas.locked(head.spec().tenant().name(), () -> {
                    Optional<SandboxController> taken = registry.reserve(members);
                    if (taken.isEmpty()) {
                        commit(members, lastOwner);
                    }
                    return taken;
                }));
        if (head.isCommitted()) {
            members.forEach(this::resume);
        } else if (clash.isPresent()
                && registry.withId(family).isEmpty()
                && !clash.get().equals(head)) {
            throw SandboxStore.nameTaken(clash.get().spec().name());
        }
        return registry.withId(family).isPresent() || head.isCommitted();
    }

    private void commit(List<SandboxController> members, String lastOwner) {
        try {
            SandboxController.recover(
                    members, changes -> durable.takeOver(members.getFirst().id(), lastOwner, changes));
        } finally {
            members.stream().filter(member -> !member.isCommitted()).forEach(registry::unreserve);
        }
    }

    private void resume(SandboxController sandbox) {
        sandbox.ports().reopen(background.starter().accessTo(sandbox));
        if (!env.settings().durable()) {
            // A stdio server keeps this record in memory, so it was lost when the previous server ended.
            store.noteNarrowing(sandbox.spec());
        }
        if (sandbox.status().machineStart() != null) {
            Thread.startVirtualThread(
                    () -> background.start(sandbox, () -> sandbox.status().machineStart() != null));
        }
    }

    /** A parent's row comes before its children's. */
    private List<SandboxController> controllersOf(List<SandboxStore.Row> rows) {
        Map<String, SandboxController> family = new LinkedHashMap<>();
        for (SandboxStore.Row row : rows) {
            SandboxSpec spec = row.spec();
            Grant grant = StoredGrants.of(spec, row.status(), env.policy());
            family.put(
                    spec.id(),
                    new SandboxController(spec, row.status(), grant, family.get(spec.parent()), env, store, observer));
        }
        return List.copyOf(family.values());
    }
}
