package io.agenticsandbox.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The official conformance suite. It exits 1 on a failure that is not listed, and on a listed one that passes. */
class ConformanceIT {
    @TempDir
    Path folder;

    @Test
    void initializeEra() throws Exception {
        assertThat(report("legacy", "--suite", "all"))
                .contains(passed(
                        "server-initialize",
                        "ping",
                        "logging-set-level",
                        "tools-list",
                        "server-sse-multiple-streams",
                        "dns-rebinding-protection"));
    }

    @Test
    void protocol20260728() throws Exception {
        assertThat(report("modern", "--requirements", "2026-07-28"))
                .contains(passed(
                        "tools-list",
                        "server-sse-multiple-streams",
                        "dns-rebinding-protection",
                        "http-header-validation"));
    }

    private static List<String> passed(String... scenarios) {
        return List.of(scenarios).stream()
                .map(scenario -> "✓ " + scenario + ":")
                .toList();
    }

    private String report(String era, String... selection) throws Exception {
        Prerequisites.bubblewrap();
        String node = Prerequisites.node();
        String suite = Prerequisites.nodeTool("conformance-" + era + "/dist/index.js");
        String expectedFailures = Checkout.example("src/test/conformance/" + era + "-expected-failures.yml");
        try (HttpServer server = HttpServer.withoutAuthentication(folder)) {
            return new Command(
                            node, suite, "server", "--url", server.url("/mcp"), "--expected-failures", expectedFailures)
                    .arguments(List.of(selection))
                    .folder(folder)
                    .output();
        }
    }
}
