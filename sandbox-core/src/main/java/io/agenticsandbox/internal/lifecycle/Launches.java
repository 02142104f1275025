package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.internal.image.StillBuilding;
import io.agenticsandbox.internal.os.Ids;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Starts sandboxes that no caller waits for, and tries a failed start again after longer and longer pauses. */
final class Launches {
    private static final List<Duration> PAUSES =
            Stream.of(500, 1000, 2000, 4000).map(Duration::ofMillis).toList();

    private Launches() {}

    /** Gives the sandbox of an earlier request with this key, or else a new one. */
    static SandboxInfo once(
            SandboxService service,
            Caller caller,
            SandboxRecord.Request request,
            SandboxEvents.Call<SandboxRecord> launch)
            throws InterruptedException {
        Registry registry = service.registry;
        Registry.Key key = new Registry.Key(caller.owner(), request.key().orElseGet(() -> Ids.randomHex(16)));
        AtomicBoolean isOurs = new AtomicBoolean();
        registry.await(
                () -> {
                    isOurs.set(service.keysInUse.add(key));
                    return isOurs.get();
                },
                service.settings.queueTimeout());
        if (!isOurs.get()) {
            throw new SandboxException(
                    CONFLICT, "A request with this idempotency key is still at work. Send it again later.");
        }
        try {
            Optional<SandboxRecord> earlier = registry.all().stream()
                    .filter(record -> request.key().isPresent()
                            && record.owner.equals(caller.owner())
                            && caller.sees(record)
                            && record.birth
                                    .request()
                                    .flatMap(SandboxRecord.Request::key)
                                    .equals(request.key()))
                    .findFirst();
            if (earlier.filter(record -> !record.birth.request().equals(Optional.of(request)))
                    .isPresent()) {
                throw new SandboxException(
                        CONFLICT, "This idempotency key was used for another request. Take a new key.");
            }
            SandboxRecord record = earlier.isPresent() ? earlier.get() : launch.run();
            return record.info(service.runtimeOf(record).orElseThrow(), service.provider);
        } finally {
            registry.change(() -> service.keysInUse.remove(key));
        }
    }

    /** Returns once the record is stored. */
    static SandboxRecord start(SandboxService service, SandboxRecord born) {
        Registry registry = service.registry;
        registry.locked(() -> registry.hold(registry.add(born)));
        try {
            service.keeper.admit(born);
        } catch (RuntimeException e) {
            try {
                registry.delete(born, "could not be stored");
            } finally {
                registry.release(born);
            }
            throw e;
        }
        Thread.startVirtualThread(() -> {
            try {
                persist(service, born, () -> born.state == SandboxInfo.State.CREATING);
            } finally {
                registry.release(born);
            }
        });
        return born;
    }

    /** Tries for as long as the start is still wanted. Waiting for an image is no failure. */
    static void persist(SandboxService service, SandboxRecord record, BooleanSupplier isWanted) {
        try {
            for (int failures = 0; record.ending == null && isWanted.getAsBoolean(); ) {
                try {
                    Hold.open(service, service.registry.hold(record)).close();
                    return;
                } catch (SandboxException e) {
                    boolean mayPass = e.code() == NOT_READY || e.code() == INTERNAL || e.code() == SANDBOX_LOST;
                    if (!mayPass || failures == PAUSES.size()) {
                        service.failed(record, e);
                        return;
                    }
                    Thread.sleep(e.getCause() instanceof StillBuilding ? Duration.ZERO : PAUSES.get(failures++));
                }
            }
        } catch (InterruptedException closing) {
            // Its next call starts it.
        }
    }
}
