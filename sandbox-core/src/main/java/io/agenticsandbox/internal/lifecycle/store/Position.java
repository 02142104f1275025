package io.agenticsandbox.internal.lifecycle.store;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HexFormat;

/** A place in the order of sandboxes, which is by creation time and then by id. */
public record Position(long createdNanos, String id) implements Comparable<Position> {
    public static final Position START = new Position(Long.MIN_VALUE, "");

    public static Position of(SandboxSpec spec) {
        return new Position(ChronoUnit.NANOS.between(Instant.EPOCH, spec.createdAt()), spec.id());
    }

    public static Position parse(String cursor) {
        if (!cursor.matches("[0-7][0-9a-f]{15}sb_[0-9a-f]{32}")) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "The cursor " + quote(cursor) + " cannot be used. Pass a page's next_cursor.");
        }
        return new Position(HexFormat.fromHexDigitsToLong(cursor, 0, 16), cursor.substring(16));
    }

    public String asCursor() {
        return HexFormat.of().toHexDigits(createdNanos) + id;
    }

    @Override
    public int compareTo(Position other) {
        return createdNanos == other.createdNanos
                ? id.compareTo(other.id)
                : Long.compare(createdNanos, other.createdNanos);
    }
}
