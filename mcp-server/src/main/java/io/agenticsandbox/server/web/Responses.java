package io.agenticsandbox.server.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;

/** Helpers for complete and streamed responses. */
public final class Responses {
    public static final String EVENT_STREAM = "text/event-stream";
    public static final String LINES = "application/x-ndjson";

    /** The longest silence on an open response. Only a write detects a closed connection. */
    public static final Duration HEARTBEAT = Duration.ofSeconds(1);

    public static final String HEARTBEAT_EVENT = ": alive\n\n";

    private Responses() {}

    public static void json(HttpServletResponse response, int status, Object body) throws IOException {
        jsonBytes(response, status, Json.bytes(body));
    }

    public static void jsonBytes(HttpServletResponse response, int status, byte[] bytes) throws IOException {
        response.setStatus(status);
        response.setContentType("application/json");
        response.setContentLength(bytes.length + 1);
        response.getOutputStream().write(bytes);
        response.getOutputStream().write('\n');
    }

    /** A server-sent event, whose data is one line. */
    public static String event(String name, String data) {
        return "event: " + name + "\ndata: " + data + "\n\n";
    }

    /** Sends the next chunk immediately, with proxy buffering disabled. */
    public static void stream(HttpServletResponse response, String mediaType, String text) throws IOException {
        stream(response, mediaType, text.getBytes(UTF_8));
    }

    public static void stream(HttpServletResponse response, String mediaType, byte[] bytes) throws IOException {
        if (!response.isCommitted()) {
            response.setContentType(mediaType);
            response.setHeader("Cache-Control", "no-cache");
            response.setHeader("X-Accel-Buffering", "no");
        }
        response.getOutputStream().write(bytes);
        response.getOutputStream().flush();
    }

    /** Marks a sandbox's file as a download. Its HTML must never run on this origin. */
    public static void markAsDownload(HttpServletResponse response, String mediaType) {
        response.setContentType(mediaType);
        response.setHeader("Content-Disposition", "attachment");
        response.setHeader("Content-Security-Policy", "sandbox");
        response.setHeader("X-Content-Type-Options", "nosniff");
    }
}
