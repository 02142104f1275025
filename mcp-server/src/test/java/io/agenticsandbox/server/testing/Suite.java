package io.agenticsandbox.server.testing;

import java.util.Locale;

/**
 * The part of the integration tests that -Dsuite selects. Every test is in exactly one of FAST and SLOW. The parent pom
 * selects by tag; a test that runs on several runtimes asks here for each of them.
 */
public enum Suite {
    FAST,
    SLOW,
    ALL;

    public static Suite selected() {
        return valueOf(System.getProperty("suite", "all").toUpperCase(Locale.ROOT));
    }

    public boolean includes(Suite part) {
        return this == ALL || this == part;
    }
}
