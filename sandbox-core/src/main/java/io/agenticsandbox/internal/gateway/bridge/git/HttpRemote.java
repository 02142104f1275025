package io.agenticsandbox.internal.gateway.bridge.git;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A git server that speaks smart HTTP. Each request is built anew, so the guest chooses little but its body. */
final class HttpRemote implements Remote {
    // GitHub asks for this name with an app's token, and most servers ignore the name.
    private static final String DEFAULT_USER = "x-access-token";
    private static final List<String> BODY_HEADERS =
            List.of("Content-Type", "Content-Encoding", "Content-Length", "Transfer-Encoding");
    private static final List<String> CLIENT_HEADERS = List.of("Accept", "Git-Protocol", "User-Agent");

    /** An answer that git must not see. Unchecked, to leave the relay before it has written anything. */
    private static final class UnusableAnswer extends RuntimeException {
        private static final long serialVersionUID = 1;

        UnusableAnswer(String explanation) {
            super(explanation);
        }
    }

    private final URI endpoint;
    private final Upstreams upstreams;
    private final Optional<SecretValue> authorization;
    private final Scrubber scrubber;

    HttpRemote(Integration integration, Upstreams upstreams) {
        this.endpoint = integration.endpoint();
        this.upstreams = upstreams;
        String user = integration.user().orElse(DEFAULT_USER);
        Optional<String> token = integration.secret().map(SecretValue::reveal);
        if (endpoint.getRawUserInfo() != null
                || integration.sshKey().isPresent()
                || integration.knownHosts().isPresent()) {
            throw Remote.invalid(
                    "an HTTP endpoint takes user and secretEnv, and no sshKey, knownHosts or user in the URL");
        }
        if (user.contains(":") || !token.orElse("none").matches("[\\x20-\\x7e]+")) {
            throw Remote.invalid("its user must hold no colon, and its token must be one line of ASCII");
        }
        Optional<String> encoded =
                token.map(secret -> Base64.getEncoder().encodeToString((user + ":" + secret).getBytes(UTF_8)));
        authorization = encoded.map(value -> SecretValue.of("Basic " + value));
        scrubber = new Scrubber(Stream.concat(encoded.stream(), token.stream()).toList());
    }

    @Override
    public void exchange(GitRequest request, HttpHead head, Duplex client) throws IOException {
        HttpHead outgoing = HttpHead.request(
                        request.method(), endpoint.getRawPath().replaceFirst("/?$", "/") + request.relativeTarget())
                .add("Host", endpoint.getRawAuthority())
                // The scrubber cannot see into a compressed answer.
                .add("Accept-Encoding", "identity");
        head.headers().stream()
                .filter(header ->
                        isAmong(header, CLIENT_HEADERS) || (!request.listsRefs() && isAmong(header, BODY_HEADERS)))
                .forEach(outgoing.headers()::add);
        authorization.ifPresent(value -> outgoing.add("Authorization", value.reveal()));
        InputStream body = request.listsRefs() ? InputStream.nullInputStream() : HttpRelay.body(head, client);
        Duplex upstream;
        try {
            upstream = upstreams.openTrusted(endpoint);
        } catch (IOException e) {
            HttpRelay.answer(client, 502, "The git server cannot be reached: " + e.getMessage());
            return;
        }
        try {
            HttpRelay.forward(outgoing, body, client, upstream, scrubber, HttpRemote::screen);
        } catch (UnusableAnswer e) {
            HttpRelay.answer(client, 502, scrubber.scrub(String.valueOf(e.getMessage())));
        }
    }

    private static void screen(HttpHead response) {
        if (response.status() == 401) {
            // Git would ask for a password, which nobody in the sandbox has.
            throw new UnusableAnswer(
                    "The git server did not accept the host's credential. Ask the user to check its token.");
        }
        if (response.status() / 100 == 3) {
            throw new UnusableAnswer(
                    "The git server redirects to " + response.first("Location").orElse("another place")
                            + ", and the bridge follows no redirect. Use the repository's present URL, with .git at its end.");
        }
        if (!response.all("Content-Encoding").stream().allMatch("identity"::equalsIgnoreCase)) {
            throw new UnusableAnswer(
                    "The git server compressed its answer unasked, so it cannot be checked for the token.");
        }
        // A cookie could be as good as the token.
        response.headers().removeIf(header -> !isAmong(header, BODY_HEADERS));
    }

    private static boolean isAmong(HttpHead.Header header, List<String> names) {
        return names.stream().anyMatch(header::is);
    }
}
