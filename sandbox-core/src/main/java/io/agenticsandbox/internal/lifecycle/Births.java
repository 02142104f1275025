package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.util.List;
import java.util.Optional;

/** Makes the records of the sandboxes that one caller asks for. */
record Births(SandboxService service, Caller caller) {
    private static final int MAX_KEY_LENGTH = 255;

    /** The most that a new sandbox of this caller can have. */
    Grant ceiling() {
        SandboxRecord parent = caller.insideOf();
        if (parent == null) {
            return Grant.of(caller.tenant(), service.offer);
        }
        parent.rights.require(Rights.SPAWN_CHILDREN);
        return parent.grant.handedDown();
    }

    /** One that a call makes by itself. The name is empty for the default sandbox of a namespace. */
    SandboxRecord usual(SandboxOptions options) {
        return record(ceiling(), options, Optional.empty());
    }

    SandboxRecord asked(Grant above, SandboxOptions wanted, Optional<SandboxRecord.Request> request)
            throws InterruptedException {
        if (request.flatMap(SandboxRecord.Request::key)
                .filter(key -> key.length() > MAX_KEY_LENGTH)
                .isPresent()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "The idempotency key may have " + MAX_KEY_LENGTH + " characters.");
        }
        Grant grant = above.narrowedTo(wanted, service.offer);
        caller.requireImageOpen(grant.config(), above.config(), service.images);
        service.provider.resolve(grant.config());
        if (wanted.runtime().isPresent()) {
            grant = grant.withConfig(on(wanted.runtime().get(), grant.config()));
        }
        if (wanted.name().isPresent()) {
            service.keeper.recall(caller.owner(), wanted.name().get());
        }
        SandboxRecord born = record(grant, wanted, request);
        Ports.check(service, born, wanted.ingressPorts());
        return born;
    }

    /** What a copy of this sandbox stays within. */
    Grant within(SandboxRecord source) {
        ceiling();
        Grant grant = source.grant.takenBy(caller.tenant());
        return caller.insideOf() == null ? grant.withoutWritableVolumes() : grant.handedDown();
    }

    /** Another runtime than the server's must not isolate less. */
    private MachineConfig on(RuntimeKind wanted, MachineConfig config) throws InterruptedException {
        RuntimeKind usual = requireNonNull(service.provider.resolve(config).runtime());
        if (wanted == usual) {
            return config;
        }
        if (service.settings.runtime().isPresent() || wanted.isolation().compareTo(usual.isolation()) < 0) {
            throw new SandboxException(
                    DENIED,
                    "This server runs sandboxes on " + usual.label() + " (--runtime). Leave out the runtime "
                            + wanted.label() + ", or give a preference.");
        }
        return service.provider.resolve(config.on(wanted));
    }

    private SandboxRecord record(Grant grant, SandboxOptions options, Optional<SandboxRecord.Request> request) {
        boolean getsUsualVolumes = caller.insideOf() == null
                && caller.tenant().isOperator()
                && options.origin().isEmpty();
        List<VolumeMount> mounts = options.volumes().orElse(getsUsualVolumes ? service.settings.volumes() : List.of());
        Grant whole =
                mounts.isEmpty() ? grant : grant.withConfig(service.volumes.attach(grant.config(), mounts, caller));
        return new SandboxRecord(service, SandboxRecord.Birth.of(caller, caller.insideOf(), request), whole, options);
    }
}
