package io.agenticsandbox.internal.gateway.bridge.s3;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One integration, with its settings checked. The prefix is empty or ends with a slash. */
record Scope(
        URI endpoint,
        String region,
        String bucket,
        String prefix,
        boolean readOnly,
        String accessKey,
        SecretValue secretKey,
        Optional<SecretValue> sessionToken) {
    private static final Pattern DOT_SEGMENT =
            Pattern.compile("(?iU)(^|[/\\\\]|%2f|%5c)\\s*+(\\.|%2e){1,2}\\s*+($|[/\\\\]|%2f|%5c)");
    private static final Pattern CONTROL_OR_ROOT = Pattern.compile("\\p{Cntrl}|^[/\\\\]");

    static Scope of(Integration integration) {
        URI endpoint = integration.endpoint();
        require(
                endpoint.getHost() != null && endpoint.toString().matches("https?://[^/?#@]+/?"),
                "an endpoint such as https://s3.us-east-1.amazonaws.com, with no user, path or query");
        require(
                integration.bucket().matches("\\w[\\w.-]{1,253}\\w"),
                "a bucket's name, not " + quote(integration.bucket()));
        require(
                integration.region().matches("[\\w-]+"),
                "a region such as us-east-1, not " + quote(integration.region()));
        // Otherwise "team" would also open "team-secrets/".
        String prefix = integration.prefix().isEmpty() || integration.prefix().endsWith("/")
                ? integration.prefix()
                : integration.prefix() + "/";
        require(
                isPlain(prefix),
                "a prefix with no leading slash, dot segment or control character, not " + quote(integration.prefix()));
        String accessKey = integration.user().orElse("");
        SecretValue secretKey = integration.secret().orElse(SecretValue.of(""));
        require(
                accessKey.matches("\\p{Graph}+") && !secretKey.reveal().isBlank(),
                "credentials with the access key as the user and the secret key as the secret");
        require(
                integration.sessionToken().stream()
                        .allMatch(token -> token.reveal().matches("\\p{Graph}+")),
                "a session token of printable characters, or none");
        return new Scope(
                endpoint,
                integration.region(),
                integration.bucket(),
                prefix,
                integration.readOnly(),
                accessKey,
                secretKey,
                integration.sessionToken());
    }

    /** False for what a store, or a proxy before it, might resolve as a path, even by decoding it once more. */
    static boolean isPlain(String name) {
        return !DOT_SEGMENT.matcher(name).find()
                && !CONTROL_OR_ROOT.matcher(name).find();
    }

    static void require(boolean holds, String need) {
        if (!holds) {
            throw new SandboxException(INVALID_ARGUMENT, "An s3 integration needs " + need + ".");
        }
    }

    boolean holds(String otherBucket, String key) {
        return bucket.equals(otherBucket) && key.startsWith(prefix);
    }

    List<String> secrets() {
        return Stream.concat(Stream.of(secretKey), sessionToken.stream())
                .map(SecretValue::reveal)
                .toList();
    }

    @Override
    public String toString() {
        return "s3://" + bucket + "/" + prefix + (readOnly ? " (read-only)" : "");
    }
}
