package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * One request whose arguments fit its route.
 *
 * @param arguments those of its path, its query and its body together
 * @param stillAllowed false once its token has been revoked
 */
record RestCall(
        HttpServletRequest request,
        HttpServletResponse response,
        SessionOptions options,
        Session session,
        JsonObject arguments,
        BooleanSupplier stillAllowed) {
    Controls controls() throws InterruptedException {
        return session.controls(arguments.text("sandbox"));
    }

    /** Wakes it. Unlike a tool, a route never creates a sandbox by its name. */
    Sandbox acquire() throws InterruptedException {
        return session.acquire(Target.existing(arguments.text("sandbox")));
    }

    Optional<Duration> duration(String name) {
        return arguments.string(name).map(text -> Quantities.parseDuration(name, text));
    }

    /** How long the request itself may wait. */
    Duration patience(Duration usual) {
        Duration wanted = duration("timeout").orElse(usual);
        if (wanted.compareTo(Duration.ofHours(1)) > 0) {
            throw new InvalidValueException("timeout may be 1h at most. Ask again when it is over.");
        }
        return wanted;
    }

    boolean accepts(String mediaType) {
        return String.valueOf(request.getHeader("Accept")).contains(mediaType);
    }

    static byte[] body(HttpServletRequest request, int maxBytes) throws IOException {
        byte[] bytes = request.getContentLengthLong() > maxBytes
                ? null
                : request.getInputStream().readNBytes(maxBytes + 1);
        if (bytes == null || bytes.length > maxBytes) {
            throw new SandboxException(
                    TOO_LARGE,
                    "This body may have " + Quantities.formatSize(maxBytes) + " at most. PUT large files to …/files.");
        }
        return bytes;
    }
}
