package io.agenticsandbox.internal.lifecycle.admission;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.Suggestions;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a sandbox is given when it is created. Each is made from another, and is never more than that one.
 *
 * @param integrations null for the server's own
 * @param isNarrowed it has fewer rights than a new sandbox of its tenant would
 */
public record Grant(
        Tenant tenant,
        MachineConfig config,
        Rights rights,
        Map<String, String> env,
        @Nullable Duration idleTimeout,
        @Nullable List<Integration> integrations,
        Scope scope,
        boolean isNarrowed) {
    /** How much may still be chosen. */
    public enum Scope {
        /** Its size is only a default, below the operator's ceilings. */
        OPEN,
        /** Its size is a ceiling. */
        BOUNDED,
        /** The same, and it can select no other runtime, volume or credentials. */
        INHERITED
    }

    /** What a new top-level sandbox of this tenant gets. */
    public static Grant of(Tenant tenant, ServerPolicy offer) {
        MachineConfig usual = MachineConfig.defaultOf(offer.settings());
        Grant all = new Grant(
                tenant,
                usual.withMounts(usual.hasMounts() && tenant.isOperator()),
                offer.rights().withWritableFolders(offer.settings().files().writableFolders()),
                offer.settings().env(),
                null,
                null,
                Scope.OPEN,
                false);
        if (tenant.profile().isEmpty()) {
            return all;
        }
        Grant within = all.narrowedTo(
                SandboxOptions.defaults().withProfile(tenant.profile().get()), offer);
        return new Grant(
                tenant,
                within.config,
                within.rights,
                within.env,
                within.idleTimeout,
                within.integrations,
                Scope.BOUNDED,
                false);
    }

    /** A profile comes first, and the caller's own wishes narrow it. */
    public Grant narrowedTo(SandboxOptions wanted, ServerPolicy offer) {
        Settings settings = offer.settings();
        Checks.options(wanted, settings);
        if (wanted.profile().isEmpty()) {
            return step(wanted, offer);
        }
        SandboxOptions profile = settings.profiles().get(wanted.profile().get());
        if (profile == null) {
            throw new SandboxException(
                    NOT_FOUND,
                    "There is no profile " + quote(wanted.profile().get()) + "."
                            + Suggestions.didYouMean(
                                    wanted.profile().get(), settings.profiles().keySet()) + " The operator's are "
                            + new TreeSet<>(settings.profiles().keySet()) + ".");
        }
        return step(profile, offer).atLeast(Scope.BOUNDED).step(wanted, offer);
    }

    /** For what this caller makes of an existing sandbox. It counts against the caller's own token. */
    public Grant takenBy(Tenant caller) {
        if (caller.profile().isPresent() && !caller.profile().equals(tenant.profile())) {
            throw new SandboxException(
                    DENIED, "That sandbox was made without this token's profile, so this token cannot copy it.");
        }
        return new Grant(caller, config, rights, env, idleTimeout, integrations, scope, isNarrowed);
    }

    /** For a child or a copy, which shares nothing writable. */
    public Grant handedDown() {
        return withoutWritableVolumes().atLeast(Scope.INHERITED);
    }

    public Grant withoutWritableVolumes() {
        return withConfig(config.withVolumes(
                config.volumes().stream().filter(Attachment::readOnly).toList()));
    }

    public Grant withConfig(MachineConfig other) {
        return new Grant(tenant, other, rights, env, idleTimeout, integrations, scope, isNarrowed);
    }

    public Grant withEnv(Map<String, String> more) {
        Checks.env(more);
        Map<String, String> variables = new HashMap<>(env);
        variables.putAll(more);
        return new Grant(tenant, config, rights, Map.copyOf(variables), idleTimeout, integrations, scope, isNarrowed);
    }

    private Grant atLeast(Scope least) {
        return new Grant(
                tenant,
                config,
                rights,
                env,
                idleTimeout,
                integrations,
                Collections.max(List.of(scope, least)),
                isNarrowed);
    }

    private Grant step(SandboxOptions wanted, ServerPolicy offer) {
        if (idleTimeout != null
                && wanted.idleTimeout()
                        .filter(time -> time.compareTo(idleTimeout) > 0)
                        .isPresent()) {
            throw new SandboxException(
                    DENIED,
                    "idle_timeout may be " + Quantities.formatDuration(idleTimeout)
                            + " at most, as in the parent or profile.");
        }
        if (scope == Scope.INHERITED
                && (wanted.runtime().isPresent()
                        || !wanted.volumes().orElse(List.of()).isEmpty())) {
            throw new SandboxException(
                    DENIED, "A child has its parent's runtime and read-only volumes. Leave out runtime and volumes.");
        }
        Rights narrowed =
                rights.narrowedTo(hosts(wanted), wanted.capabilities()).withWritableFolders(wanted.writableFolders());
        List<Integration> selected = wanted.integrations()
                .map(choices -> choices.stream()
                        .map(choice -> IntegrationChoices.select(
                                choice, selectable(offer.settings().network())))
                        .toList())
                .orElse(integrations);
        return new Grant(
                        tenant,
                        MachineConfigs.of(wanted, this, offer),
                        narrowed,
                        env,
                        wanted.idleTimeout().orElse(idleTimeout),
                        selected,
                        scope,
                        isNarrowed
                                || !narrowed.equals(rights)
                                || wanted.integrations().isPresent())
                .withEnv(wanted.env());
    }

    private Optional<List<String>> hosts(SandboxOptions wanted) {
        String internet = HostPattern.INTERNET.toString();
        if (wanted.allowInternet().isEmpty()
                || (wanted.allowedHosts().isEmpty()
                        && wanted.allowInternet().get() == rights.hosts().contains(internet))) {
            return wanted.allowedHosts();
        }
        Stream<String> named =
                wanted.allowedHosts().orElse(rights.hosts()).stream().filter(host -> !host.equals(internet));
        return Optional.of(Stream.concat(
                        named,
                        Stream.of(internet).filter(any -> wanted.allowInternet().get()))
                .toList());
    }

    private List<Integration> selectable(Network network) {
        Stream<Integration> offered =
                network.offers().stream().filter(one -> scope != Scope.INHERITED && rights.holds(Rights.toSelect(one)));
        return Stream.concat(requireNonNullElse(integrations, network.integrations()).stream(), offered)
                .toList();
    }
}
