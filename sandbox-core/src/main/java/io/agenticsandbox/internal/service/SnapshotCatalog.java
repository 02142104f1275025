package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.Snapshots;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Checkpoints;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxFactory;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.schema.InvalidValueException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One caller's snapshots. Each is a stopped, preserved copy of its source with one checkpoint, in a namespace of its
 * own. So the store, the quotas and the rights treat it as they treat any sandbox.
 */
final class SnapshotCatalog implements Snapshots {
    static final String CHECKPOINT = "snapshot";

    private static final String NAMESPACE_PREFIX = "snapshots:";
    private static final String SOURCE_LABEL = "snapshot-of";

    private final SandboxService service;
    private final Caller user;

    /** The same caller in the snapshots' namespace. */
    private final Caller keeper;

    SnapshotCatalog(SandboxService service, Caller user) {
        this.service = service;
        this.user = user;
        this.keeper = new Caller(
                user.tenant(),
                new Owner(user.owner().tenant(), NAMESPACE_PREFIX + user.owner().namespace()),
                null,
                user.lease(),
                user.clock());
    }

    @Override
    public Info create(String sandbox, Optional<String> name) throws InterruptedException {
        SandboxFactory factory = service.lifecycle.factory();
        SandboxController source = service.lifecycle
                .recovery()
                .find(user.owner(), sandbox)
                .filter(user::sees)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND, "The sandbox " + InvalidValueException.quote(sandbox) + " does not exist."));
        if (name.isPresent() && find(Checks.name("snapshot", name.get())).isPresent()) {
            throw new SandboxException(
                    ErrorCode.CONFLICT,
                    "A snapshot named " + name.get() + " exists. Delete it, or choose another name.");
        }
        SandboxOptions options = CallerSession.asCopyOf(
                source,
                SandboxOptions.defaults()
                        .withOrigin(source.id())
                        .withPreserve(true)
                        .withLabels(Map.of(SOURCE_LABEL, source.id())));
        SandboxController copy = factory.requested(
                keeper,
                factory.ceilingOfCopy(user, source),
                name.map(options::withName).orElse(options),
                null);
        try (SandboxHandle held =
                service.lifecycle.starter().open(user.admitted(source).hold())) {
            SavedState state =
                    source.events().call(user, "snapshot", name.orElse(""), () -> held.saveState(copy.config()));
            try (SandboxHandle started = factory.addAndStart(copy, state)) {
                keep(started, state);
            } finally {
                state.release();
            }
        }
        return infoOf(copy.info());
    }

    @Override
    public List<Info> list() {
        return service.lifecycle.lister().page(keeper, SandboxQuery.all()).sandboxes().stream()
                .map(SnapshotCatalog::infoOf)
                .toList();
    }

    @Override
    public Info get(String reference) throws InterruptedException {
        return infoOf(require(reference).info());
    }

    @Override
    public void delete(String reference) throws InterruptedException {
        SandboxController snapshot = require(reference);
        snapshot.events().call(user, "delete", "", () -> {
            snapshot.delete(user.actor(), "was deleted");
            return true;
        });
    }

    Optional<SandboxController> find(String reference) throws InterruptedException {
        return service.lifecycle
                .recovery()
                .find(keeper.owner(), reference)
                .filter(keeper::sees)
                .filter(found -> !found.isDeleted());
    }

    private void keep(SandboxHandle started, SavedState state) throws InterruptedException {
        try {
            new Checkpoints(started, service.env.settings().family()).keep(Optional.of(CHECKPOINT), state);
            service.lifecycle.stopper().stopTree(started.sandbox(), Actor.SERVER, false);
        } catch (InterruptedException | RuntimeException e) {
            started.sandbox().delete(Actor.SERVER, "could not be saved");
            throw e;
        }
    }

    private SandboxController require(String reference) throws InterruptedException {
        return find(reference)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND, "The snapshot " + InvalidValueException.quote(reference) + " does not exist."));
    }

    private static Info infoOf(SandboxInfo copy) {
        return new Info(copy.id(), copy.name(), copy.labels().getOrDefault(SOURCE_LABEL, ""), copy.createdAt());
    }
}
