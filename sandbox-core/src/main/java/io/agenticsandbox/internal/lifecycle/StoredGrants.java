package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.admission.ServerPolicy;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Computes a stored sandbox's effective rights from its spec and this server's flags. The result is never stored. */
final class StoredGrants {
    private StoredGrants() {}

    /**
     * Applies the stored rights below the token's current rights, so that anything the operator has withdrawn is lost.
     */
    static Grant of(SandboxSpec spec, SandboxStatus status, ServerPolicy policy) {
        Tenant tenant = spec.tenant().toTenant();
        Network network = policy.settings().network();
        List<Integration> available = Stream.concat(network.integrations().stream(), network.offers().stream())
                .toList();
        List<Integration> integrations = Optional.ofNullable(spec.integrations())
                .map(own -> own.stream()
                        .flatMap(stored -> IntegrationChoices.selectAgain(stored, available).stream())
                        .toList())
                .orElse(null);
        return new Grant(
                tenant,
                configOf(spec, tenant, policy.settings()),
                Grant.of(tenant, policy).rights().below(spec.rights()),
                spec.env(),
                status.idleTimeout().orElse(null),
                integrations,
                Grant.Scope.BOUNDED,
                spec.narrowed());
    }

    private static MachineConfig configOf(SandboxSpec spec, Tenant tenant, Settings settings) {
        MachineConfig defaults = MachineConfig.defaultOf(settings);
        List<Attachment> volumes = spec.volumes().stream()
                .map(one -> new Attachment(
                        one.name(), one.storage(), tenant.name(), one.path(), one.size(), one.readOnly()))
                .toList();
        // A mount inside a volume is unsafe, because the volume may hold a link at the mount's path.
        boolean fitsMounts = settings.files().mounts().keySet().stream()
                .noneMatch(target -> volumes.stream().anyMatch(one -> (target + "/").startsWith(one.path() + "/")));
        return defaults.on(spec.runtime())
                .withImage(
                        spec.image(),
                        spec.imageVersion() == null ? Image.firstVersionOf(spec.image()) : spec.imageVersion())
                .withSize(spec.vcpu(), spec.memory(), spec.disk())
                .withGpu(defaults.gpu() && spec.gpu())
                .withMounts(defaults.hasMounts() && tenant.isOperator() && fitsMounts)
                .withVolumes(volumes);
    }
}
