package io.agenticsandbox.schema;

import org.jspecify.annotations.Nullable;

/** An invalid argument or setting. The message names it and says which values are valid. */
public final class InvalidValueException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int MAX_QUOTE_LENGTH = 80;

    public InvalidValueException(String message) {
        super(message);
    }

    /** Formats a caller's value for a message: on one line, and shortened if long. */
    public static String quote(@Nullable Object value) {
        String text = Json.text(
                value instanceof String string && string.length() > MAX_QUOTE_LENGTH
                        ? string.substring(0, MAX_QUOTE_LENGTH)
                        : value);
        return text.length() > MAX_QUOTE_LENGTH ? text.substring(0, MAX_QUOTE_LENGTH) + "…" : text;
    }
}
