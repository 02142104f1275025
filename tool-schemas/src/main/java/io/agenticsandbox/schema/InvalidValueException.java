package io.agenticsandbox.schema;

import org.jspecify.annotations.Nullable;

/** An argument or setting that cannot be used. The message names it and says what would do. */
public final class InvalidValueException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int MAX_QUOTE_LENGTH = 80;

    public InvalidValueException(String message) {
        super(message);
    }

    /** Shows a caller's value in a message: on one line, and short however long it was. */
    public static String quote(@Nullable Object value) {
        String text = Json.text(
                value instanceof String string && string.length() > MAX_QUOTE_LENGTH
                        ? string.substring(0, MAX_QUOTE_LENGTH)
                        : value);
        return text.length() > MAX_QUOTE_LENGTH ? text.substring(0, MAX_QUOTE_LENGTH) + "…" : text;
    }
}
