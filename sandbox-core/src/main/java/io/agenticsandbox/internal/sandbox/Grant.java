package io.agenticsandbox.internal.sandbox;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.rights.Rights;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.Suggestions;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** All that a sandbox is given at its birth. Each is made from another, and is never more than that one. */
record Grant(
        Shape shape,
        Rights rights,
        Map<String, String> env,
        @Nullable Duration idleTimeout) {
    static Grant ofOperator(SandboxService service) {
        return new Grant(Shape.defaultOf(service.settings), service.gateway.rights(), service.settings.env(), null);
    }

    /**
     * A profile comes first, and the caller's own wishes narrow it.
     *
     * @param boundsSize this shape is a ceiling, as a parent's is, and not only a default
     */
    Grant narrowedTo(SandboxOptions wanted, boolean boundsSize, Settings settings) {
        Checks.options(wanted, settings);
        if (wanted.profile().isEmpty()) {
            return step(wanted, boundsSize, settings);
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
        return step(profile, boundsSize, settings).step(wanted, true, settings);
    }

    Grant withEnv(Map<String, String> more) {
        Checks.env(more);
        Map<String, String> variables = new HashMap<>(env);
        variables.putAll(more);
        return new Grant(shape, rights, Map.copyOf(variables), idleTimeout);
    }

    private Grant step(SandboxOptions wanted, boolean boundsSize, Settings settings) {
        if (idleTimeout != null
                && wanted.idleTimeout()
                        .filter(time -> time.compareTo(idleTimeout) > 0)
                        .isPresent()) {
            throw new SandboxException(
                    DENIED,
                    "idle_timeout may be " + Quantities.formatDuration(idleTimeout)
                            + " at most, as in the parent or profile.");
        }
        return new Grant(
                        Shapes.of(wanted, shape, boundsSize, settings),
                        rights.narrowedTo(wanted.allowedHosts(), wanted.capabilities()),
                        env,
                        wanted.idleTimeout().orElse(idleTimeout))
                .withEnv(wanted.env());
    }
}
