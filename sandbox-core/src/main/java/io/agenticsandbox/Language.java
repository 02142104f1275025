package io.agenticsandbox;

import java.util.Locale;

/** The languages that have a stateful interpreter. */
public enum Language {
    PYTHON,
    JAVASCRIPT,
    BASH,
    /** Shares JavaScript's interpreter. */
    TYPESCRIPT,
    /** The language of a Jupyter kernel in the sandbox. {@link Work#code(String, String)} names it. */
    KERNEL;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
