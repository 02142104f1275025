package io.agenticsandbox.schema;

import org.jspecify.annotations.Nullable;

/** An argument or setting that cannot be used. The message names it and says what would do. */
public final class InvalidValueException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_QUOTE = 80;

    public InvalidValueException(String message) {
        super(message);
    }

    /** Shows a caller's value in a message: on one line, and short however long it was. */
    public static String quote(@Nullable Object value) {
        String text = Json.text(
                value instanceof String string && string.length() > LONGEST_QUOTE
                        ? string.substring(0, LONGEST_QUOTE)
                        : value);
        return text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "…" : text;
    }
}
