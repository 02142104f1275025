package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Passes on one request and its response. Each connection carries only one, so no second can hide in a body. */
public final class HttpRelay {
    private static final String[] HOP_BY_HOP = {
        "Connection", "Keep-Alive", "Proxy-Connection", "Expect", "TE", "Trailer"
    };

    private HttpRelay() {}

    /** Returns the request's body, after sending 100 Continue to a client that expects it. */
    public static InputStream body(HttpHead request, Duplex client) throws IOException {
        if (request.first("Expect").filter("100-continue"::equalsIgnoreCase).isPresent()) {
            HttpHead.response(100, "Continue").write(client.output());
        }
        return HttpBodies.reading(request, client.input());
    }

    /**
     * Closes the upstream. The body is framed as the request's headers say now, and a WebSocket is passed on whole.
     *
     * @param editor changes the response's head
     */
    public static void forward(
            HttpHead request,
            InputStream body,
            Duplex client,
            Duplex upstream,
            Scrubber scrubber,
            Consumer<HttpHead> editor)
            throws IOException {
        try (upstream) {
            boolean upgrades = request.first("Upgrade")
                    .filter("websocket"::equalsIgnoreCase)
                    .isPresent();
            (upgrades ? request : request.remove("Upgrade", "HTTP2-Settings"))
                    .remove(HOP_BY_HOP)
                    .set("Connection", upgrades ? "Upgrade" : "close")
                    .write(upstream.output());
            CompletableFuture<Boolean> switched = new CompletableFuture<>();
            Thread.startVirtualThread(() -> upload(
                    request, body, client, upstream, upgrades ? switched : CompletableFuture.completedFuture(false)));
            try {
                HttpHead response;
                try {
                    response = finalResponse(upstream);
                } catch (IOException e) {
                    answer(client, 502, "The server gave no answer: " + e.getMessage());
                    return;
                }
                switched.complete(response.status() == 101);
                editor.accept(response);
                respond(request, response, client, upstream, scrubber);
            } finally {
                switched.complete(false);
            }
        }
    }

    /** A whole response of plain text. */
    public static void answer(Duplex client, int status, String text) throws IOException {
        answer(
                client,
                HttpHead.response(status, status == 403 ? "Forbidden" : "Failed")
                        .add("Content-Type", "text/plain; charset=utf-8"),
                (text + "\n").getBytes(UTF_8));
    }

    public static void answer(Duplex client, HttpHead response, byte[] body) throws IOException {
        response.set("Content-Length", Integer.toString(body.length))
                .set("Connection", "close")
                .write(client.output());
        client.output().write(body);
    }

    private static HttpHead finalResponse(Duplex upstream) throws IOException {
        HttpHead response = HttpHead.readResponse(upstream.input());
        while (response.status() < 200 && response.status() != 101) {
            response = HttpHead.readResponse(upstream.input());
        }
        return response;
    }

    private static void respond(HttpHead request, HttpHead response, Duplex client, Duplex upstream, Scrubber scrubber)
            throws IOException {
        boolean switches = response.status() == 101;
        boolean bodiless = request.method().equals("HEAD") || response.status() == 204 || response.status() == 304;
        InputStream content = switches
                ? upstream.input()
                : bodiless ? InputStream.nullInputStream() : HttpBodies.reading(response, upstream.input());
        if (!request.takesChunks() || bodiless) {
            response.remove("Transfer-Encoding");
        }
        response.headers().replaceAll(header -> new HttpHead.Header(header.name(), scrubber.scrub(header.value())));
        response.retarget(scrubber.scrub(response.target()))
                .remove(HOP_BY_HOP)
                .set("Connection", switches ? "Upgrade" : "close")
                .write(client.output());
        // Not closed after a failure, because closing would mark a truncated body as complete.
        OutputStream target = HttpBodies.writing(response, client.output());
        if (switches) {
            scrubber.copyAtOnce(content, target);
        } else {
            scrubber.copy(content, target);
        }
        target.close();
    }

    /** Sends the request's body upstream, then keeps reading to detect when the client disconnects. */
    private static void upload(
            HttpHead request, InputStream body, Duplex client, Duplex upstream, CompletableFuture<Boolean> switched) {
        OutputStream target = HttpBodies.writing(request, new OutputStream() {
            private boolean taken = true;

            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                try {
                    if (taken) {
                        upstream.output().write(bytes, offset, length);
                    }
                } catch (IOException refusedEarly) {
                    // The server's answer says why, and must still be read.
                    taken = false;
                }
            }
        });
        try {
            Duplex.copy(body, target);
            target.close();
            if (switched.join()) {
                Duplex.copy(client.input(), upstream.output());
                upstream.endOutput();
            } else {
                client.input().transferTo(OutputStream.nullOutputStream());
            }
            upstream.linger();
        } catch (IOException clientGone) {
            Duplex.closeQuietly(upstream);
        }
    }
}
