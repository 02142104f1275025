package io.agenticsandbox;

import java.util.Locale;

/** The languages that have a stateful interpreter. */
public enum Language {
    PYTHON,
    JAVASCRIPT,
    BASH;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
