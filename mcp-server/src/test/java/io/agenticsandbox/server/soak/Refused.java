package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A call that ended in a way that a fault allows: with a code, or with its server. */
final class Refused extends Exception {
    static final String SERVER_KILLED = "(server killed)";

    private static final long serialVersionUID = 1;
    private static final Pattern CODED = Pattern.compile("(?:\\d{3} )?([a-z_]+): .+", Pattern.DOTALL);
    /** The others blame the request, and the soak sends no bad one. */
    private static final Set<String> CODES =
            Set.of("not_found", "conflict", "quota_exceeded", "not_ready", "sandbox_lost", "internal");

    private final String code;

    Refused(String code, String message) {
        super(message);
        this.code = code;
    }

    static Refused parse(String text) {
        Matcher coded = CODED.matcher(text);
        assertThat(coded.matches() && CODES.contains(coded.group(1)))
                .as("a code that a fault explains: %s", text)
                .isTrue();
        return new Refused(coded.group(1), text);
    }

    String code() {
        return code;
    }

    boolean isNotFound() {
        return code.equals("not_found");
    }
}
