package io.agenticsandbox.internal.policy;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Integration;
import io.agenticsandbox.IntegrationChoice;
import io.agenticsandbox.SandboxException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a caller's choice to an integration that allows no more than one of the operator's integrations.
 * Credentials are never used with a different endpoint.
 */
public final class IntegrationChoices {
    /** A selected integration as it is stored. It holds no secret. */
    public record Stored(
            Integration.Type type,
            String credentials,
            String endpoint,
            List<String> repos,
            String bucket,
            String prefix,
            boolean readOnly,
            @Nullable String mount) {
        public static Stored of(Integration one) {
            return new Stored(
                    one.type(),
                    one.name(),
                    IntegrationChoices.endpoint(one),
                    one.allowedRepos(),
                    one.bucket(),
                    one.prefix(),
                    one.readOnly(),
                    one.mount().isEmpty() ? null : one.mount());
        }
    }

    private IntegrationChoices() {}

    public static Integration select(IntegrationChoice choice, List<Integration> available) {
        List<Integration> fitting = available.stream()
                .filter(one -> one.type() == choice.type()
                        && choice.credentials().map(one.name()::equals).orElse(true)
                        && choice.endpoint()
                                .map(endpoint(one)::equalsIgnoreCase)
                                .orElse(true)
                        && covers(one, choice))
                .toList();
        if (fitting.isEmpty()) {
            throw new SandboxException(
                    DENIED,
                    "No " + choice.type().label()
                            + " integration that is open to this caller has those credentials, that endpoint and that reach. Ask for less, or ask the operator to offer it.");
        }
        if (fitting.stream()
                        .map(one -> one.name() + " " + endpoint(one))
                        .distinct()
                        .count()
                > 1) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "Several " + choice.type().label() + " integrations fit. Name the credentials: "
                            + fitting.stream().map(Integration::name).distinct().toList() + ".");
        }
        Integration whole = fitting.getFirst();
        return whole.withAllowedRepos(choice.allowedRepos().isEmpty() ? whole.allowedRepos() : choice.allowedRepos())
                .withBucket(choice.bucket().isEmpty() ? whole.bucket() : choice.bucket())
                .withPrefix(choice.prefix().isEmpty() ? whole.prefix() : choice.prefix())
                .withReadOnly(whole.readOnly() || choice.readOnly())
                .withMount(choice.mount());
    }

    /** Resolves a stored choice again. Returns empty if the operator no longer offers everything that it selects. */
    public static Optional<Integration> selectAgain(Stored stored, List<Integration> available) {
        try {
            return Optional.of(select(
                    IntegrationChoice.of(stored.type())
                            .withCredentials(stored.credentials())
                            .withEndpoint(stored.endpoint())
                            .withAllowedRepos(stored.repos())
                            .withBucket(stored.bucket())
                            .withPrefix(stored.prefix())
                            .withReadOnly(stored.readOnly())
                            .withMount(Objects.requireNonNullElse(stored.mount(), "")),
                    available));
        } catch (SandboxException withdrawn) {
            return Optional.empty();
        }
    }

    private static String endpoint(Integration one) {
        return one.endpoint().getAuthority().replaceFirst(".*@", "");
    }

    private static boolean covers(Integration whole, IntegrationChoice choice) {
        String folder =
                whole.prefix().isEmpty() || whole.prefix().endsWith("/") ? whole.prefix() : whole.prefix() + "/";
        return (choice.bucket().isEmpty() || choice.bucket().equals(whole.bucket()))
                && (choice.prefix().isEmpty()
                        || choice.prefix().equals(whole.prefix())
                        || choice.prefix().startsWith(folder))
                && choice.allowedRepos().stream()
                        .allMatch(wanted -> whole.allowedRepos().stream().anyMatch(pattern -> covers(pattern, wanted)));
    }

    /** A star matches any text within one path segment, including a star in the wanted pattern. */
    private static boolean covers(String pattern, String wanted) {
        return wanted.length() <= 500
                && Pattern.matches(
                        Stream.of(pattern.split("\\*", -1))
                                .map(Pattern::quote)
                                .collect(Collectors.joining("[\\w.+*-]*")),
                        wanted);
    }
}
