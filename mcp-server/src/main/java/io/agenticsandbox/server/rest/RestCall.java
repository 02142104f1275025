package io.agenticsandbox.server.rest;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Controls;
import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.server.web.RequestBody;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One request whose arguments fit its route.
 *
 * @param path the parameters in its path
 * @param given the arguments in its query and its body
 * @param stillAllowed false once its token has been revoked
 */
record RestCall(
        HttpServletRequest request,
        HttpServletResponse response,
        SessionOptions options,
        Session session,
        JsonObject path,
        JsonObject given,
        RequestBody body,
        BooleanSupplier stillAllowed) {
    /** The arguments in its query and its body, as a record. */
    <T extends Record> T bind(Class<T> type) {
        return RestJson.bind(given, type);
    }

    /** A copy of all its arguments, those of the path included, as a tool takes them. */
    JsonObject arguments() {
        return new JsonObject().putAll(given).putAll(path);
    }

    Controls controls() throws InterruptedException {
        return session.controls(path.text("sandbox"));
    }

    /** Acquires the sandbox and wakes it. Unlike a tool, a route does not create a sandbox for an unknown name. */
    Sandbox acquire() throws InterruptedException {
        return session.acquire(Target.existing(path.text("sandbox")));
    }

    Optional<Duration> duration(String name) {
        return duration(name, given.string(name).orElse(null));
    }

    static Optional<Duration> duration(String name, @Nullable String text) {
        return Optional.ofNullable(text).map(given -> Quantities.parseDuration(name, given));
    }

    /** How long the request itself may wait. */
    static Duration waitTime(@Nullable String timeout, Duration defaultTime) {
        Duration wanted = duration("timeout", timeout).orElse(defaultTime);
        if (wanted.compareTo(Duration.ofHours(1)) > 0) {
            throw new InvalidValueException("timeout may be 1h at most. Ask again when it is over.");
        }
        return wanted;
    }

    /** Throws unless the caller is the operator. The error message starts with the subject. */
    void requireOperator(String subject) {
        if (!options.tenant().isOperator()
                || options.insideOf().isPresent()
                || !options.namespace().isEmpty()) {
            throw new SandboxException(
                    ErrorCode.DENIED,
                    subject + " concerns every tenant, so it needs the operator's token and no namespace.");
        }
    }

    /** The query's `since`, which is an age or a time. */
    Instant since() {
        String since = given.text("since");
        try {
            return since.contains("T")
                    ? OffsetDateTime.parse(since).toInstant()
                    : duration("since").map(Instant.now()::minus).orElse(Instant.EPOCH);
        } catch (DateTimeException e) {
            throw new InvalidValueException(
                    "since must be an age such as 1h, or a time such as 2030-01-31T12:00:00Z, not " + quote(since)
                            + ".");
        }
    }

    boolean accepts(String mediaType) {
        return String.valueOf(request.getHeader("Accept")).contains(mediaType);
    }

    /** For a route whose handler parses the body itself. */
    byte[] readBody(int maxBytes) throws IOException {
        body.readWhole(request, maxBytes);
        return body.open().readAllBytes();
    }
}
