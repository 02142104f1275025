package io.agenticsandbox.server.web;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Quantities;
import jakarta.servlet.http.HttpServletRequest;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** One request's body in memory. A large one counts against the budget until it is closed, when its call is over. */
public final class RequestBody implements AutoCloseable {
    public static final String NO_ROOM_MESSAGE =
            "The server is busy with other large requests, and did not run this one. Send it again.";

    /** A body that is shorter than one chunk is not counted, so it never waits for large ones. */
    static final int CHUNK_BYTES = 64 << 10;

    /** How reading ended. */
    public enum Outcome {
        WHOLE,
        /** The body exceeds its own limit or the whole budget. */
        TOO_LARGE,
        /** Other bodies held the budget for too long. */
        NO_ROOM
    }

    private final BodyBudget budget;
    private final List<byte[]> chunks = new ArrayList<>();
    private long reserved;

    RequestBody(BodyBudget budget) {
        this.budget = budget;
    }

    /** Reads until the input ends or the body is refused. The declared length is -1 if it is unknown. */
    public Outcome read(InputStream input, long declaredLength, int maxBytes) throws IOException {
        long size = 0;
        while (true) {
            byte[] chunk = input.readNBytes(CHUNK_BYTES);
            chunks.add(chunk);
            size += chunk.length;
            long needed = Math.max(size, declaredLength);
            if (needed > Math.min(maxBytes, budget.capacity())) {
                return Outcome.TOO_LARGE;
            }
            if (size >= CHUNK_BYTES && needed > reserved) {
                if (!budget.reserve(needed - reserved, reserved > 0)) {
                    return Outcome.NO_ROOM;
                }
                reserved = needed;
            }
            if (chunk.length < CHUNK_BYTES) {
                return Outcome.WHOLE;
            }
        }
    }

    /** Reads a request's body, or refuses it. */
    public void readWhole(HttpServletRequest request, int maxBytes) throws IOException {
        // Refused before the first read, so that a client that waits for 100 Continue sends nothing.
        if (request.getContentLengthLong() > maxBytes) {
            throw tooLarge(maxBytes);
        }
        Outcome outcome = read(request.getInputStream(), request.getContentLengthLong(), maxBytes);
        if (outcome != Outcome.WHOLE) {
            discard(request.getInputStream(), maxBytes);
            throw outcome == Outcome.TOO_LARGE
                    ? tooLarge(maxBytes)
                    : new SandboxException(ErrorCode.NOT_READY, NO_ROOM_MESSAGE);
        }
    }

    /** The bytes that were read, from the start. */
    public InputStream open() {
        List<InputStream> parts = new ArrayList<>();
        for (byte[] chunk : chunks) {
            parts.add(new ByteArrayInputStream(chunk));
        }
        return new SequenceInputStream(Collections.enumeration(parts));
    }

    /**
     * Frees a rejected body and skips the rest, because many clients read the response only after sending everything.
     */
    public void discard(InputStream rest, int maxBytes) throws IOException {
        close();
        long left = maxBytes;
        for (byte[] chunk = rest.readNBytes(CHUNK_BYTES);
                chunk.length > 0 && left > 0;
                chunk = rest.readNBytes(CHUNK_BYTES)) {
            left -= chunk.length;
        }
    }

    @Override
    public void close() {
        chunks.clear();
        if (reserved > 0) {
            budget.release(reserved);
            reserved = 0;
        }
    }

    private static SandboxException tooLarge(int maxBytes) {
        return new SandboxException(
                ErrorCode.TOO_LARGE,
                "This body may have " + Quantities.formatSize(maxBytes)
                        + " at most, and must fit the server's memory. PUT large files to …/files.");
    }
}
