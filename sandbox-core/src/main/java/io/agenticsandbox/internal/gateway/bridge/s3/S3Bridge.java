package io.agenticsandbox.internal.gateway.bridge.s3;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Integration;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** An S3 endpoint that ignores the client's signature, checks the request, and signs it with the host's keys. */
public final class S3Bridge implements Bridge {
    private static final String KIND = "s3";
    private static final int PORT = 3130;

    private final Scopes scopes;
    private final Upstreams upstreams;

    public S3Bridge(List<Integration> integrations, Upstreams upstreams) {
        this.scopes = new Scopes(integrations);
        this.upstreams = upstreams;
    }

    @Override
    public String capability() {
        return KIND;
    }

    @Override
    public int port() {
        return PORT;
    }

    @Override
    public Map<String, String> environment() {
        Scope first = scopes.first();
        // Given an address and not a name, the SDKs put the bucket in the path.
        String endpoint = "http://127.0.0.1:" + PORT;
        return Map.of(
                "AWS_ENDPOINT_URL",
                endpoint,
                "AWS_ENDPOINT_URL_S3",
                endpoint,
                "AWS_ACCESS_KEY_ID",
                "sandbox",
                "AWS_SECRET_ACCESS_KEY",
                "signed-by-the-gateway",
                "AWS_REGION",
                first.region(),
                "AWS_DEFAULT_REGION",
                first.region(),
                "S3_BUCKET",
                first.bucket(),
                "S3_PREFIX",
                first.prefix());
    }

    @Override
    public void serve(Duplex client, BridgeClient bridgeClient) throws IOException {
        HttpHead request = HttpHead.readRequest(client.input());
        InputStream body = HttpRelay.body(request, client);
        PermittedRequest permitted;
        try {
            permitted = PermittedRequest.check(request, body, scopes);
        } catch (Refusal refusal) {
            bridgeClient.refused(KIND, describe(request), refusal.notice());
            fail(client, request, body, HttpHead.response(403, "Forbidden"), "AccessDenied", refusal.notice());
            return;
        }
        if (permitted.operation() == Operation.CREATE_BUCKET) {
            fail(
                    client,
                    request,
                    body,
                    HttpHead.response(409, "Conflict"),
                    "BucketAlreadyOwnedByYou",
                    "The bucket exists.");
            return;
        }
        bridgeClient.allowed(KIND, describe(permitted.head()));
        Duplex store;
        try {
            store = upstreams.openTrusted(permitted.scope().endpoint());
        } catch (IOException e) {
            fail(
                    client,
                    request,
                    body,
                    HttpHead.response(503, "Service Unavailable"),
                    "ServiceUnavailable",
                    "The gateway cannot reach the store: " + e.getMessage());
            return;
        }
        try (store) {
            forward(permitted, client, store);
        }
    }

    private static void forward(PermittedRequest permitted, Duplex client, Duplex store) throws IOException {
        Signer.sign(permitted, Instant.now());
        // Only an error quotes the request. Masking in an object would corrupt it.
        List<String> masked = new ArrayList<>();
        HttpRelay.forward(permitted.head(), permitted.body(), client, store, new Scrubber(masked), response -> {
            if (response.status() >= 300) {
                masked.addAll(permitted.scope().secrets());
            }
        });
    }

    private static String describe(HttpHead request) {
        return request.method() + " " + request.target()
                + request.first("x-amz-copy-source")
                        .map(source -> " from " + source)
                        .orElse("");
    }

    private static void fail(
            Duplex client, HttpHead request, InputStream body, HttpHead response, String code, String message)
            throws IOException {
        // Most clients read no answer before they have sent their body.
        body.transferTo(OutputStream.nullOutputStream());
        String document = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Error><Code>" + code + "</Code><Message>"
                + Escapes.xml(message) + "</Message></Error>";
        HttpRelay.answer(
                client,
                response.add("Content-Type", "application/xml"),
                request.method().equals("HEAD") ? new byte[0] : document.getBytes(UTF_8));
    }
}
