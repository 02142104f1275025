package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.ChangeSignal;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Creates sandboxes whose caller does not wait for the start, at most one for each idempotency key. */
public final class Launcher {
    private final Duration maxWait;
    private final SandboxStore store;
    private final SandboxFactory factory;
    private final Recovery recovery;
    private final BackgroundStarter background;
    private final Set<ScopedName> keysInUse = ConcurrentHashMap.newKeySet();
    private final ChangeSignal keyFreed = new ChangeSignal();

    Launcher(
            Settings settings,
            SandboxStore store,
            SandboxFactory factory,
            Recovery recovery,
            BackgroundStarter background) {
        this.maxWait = settings.queueTimeout();
        this.store = store;
        this.factory = factory;
        this.recovery = recovery;
        this.background = background;
    }

    /** Returns the sandbox of an earlier request with this key, or else creates the sandbox. */
    public SandboxController once(
            Caller caller, SandboxSpec.Request request, SandboxEvents.Call<SandboxController> create)
            throws InterruptedException {
        if (request.key() == null) {
            return create.run();
        }
        ScopedName key = new ScopedName(caller.owner(), request.key());
        if (!keyFreed.await(() -> keysInUse.add(key), maxWait)) {
            throw new SandboxException(
                    CONFLICT, "A request with this idempotency key is still at work. Send it again later.");
        }
        try {
            for (SandboxStore.Row row : store.withRequestKey(key)) {
                SandboxController earlier = recovery.find(
                                caller.owner(), row.spec().id())
                        .filter(caller::sees)
                        .orElse(null);
                if (earlier != null && !request.equals(earlier.spec().request())) {
                    throw new SandboxException(
                            CONFLICT, "This idempotency key was used for another request. Take a new key.");
                }
                if (earlier != null) {
                    return earlier;
                }
            }
            return create.run();
        } finally {
            keysInUse.remove(key);
            keyFreed.signal();
        }
    }

    /** Returns once the row is stored, and starts the machine in the background. */
    public SandboxController launch(SandboxController sandbox) {
        factory.add(sandbox);
        try {
            store.noteNarrowing(sandbox.spec());
        } catch (SandboxException e) {
            try {
                sandbox.delete(Actor.SERVER, "could not be stored");
            } finally {
                sandbox.release();
            }
            throw e;
        }
        Thread.startVirtualThread(() -> {
            try {
                background.start(sandbox, () -> sandbox.status().state() == State.CREATING);
            } finally {
                sandbox.release();
            }
        });
        return sandbox;
    }
}
