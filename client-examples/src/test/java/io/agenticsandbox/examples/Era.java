package io.agenticsandbox.examples;

enum Era {
    /** Begins with {@code initialize} and has sessions. */
    LEGACY,
    /** Protocol 2026-07-28. */
    MODERN
}
