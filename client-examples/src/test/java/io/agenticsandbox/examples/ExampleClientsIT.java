package io.agenticsandbox.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs each example the way that docs/clients.md says to. */
class ExampleClientsIT {
    private static final String TOTAL = "total: 42\n";

    @TempDir
    Path folder;

    @BeforeEach
    void needBubblewrap() throws Exception {
        Prerequisites.bubblewrap();
    }

    @Test
    void javaClientKeepsAVariable() throws Exception {
        String java = System.getProperty("java.home") + "/bin/java";
        Command client = new Command(java, "-jar", Checkout.example("target/java-client.jar"));

        assertThat(client.arguments(Checkout.server("stdio", folder)).output()).isEqualTo(TOTAL);
    }

    @Test
    void pythonClientKeepsAVariable() throws Exception {
        Command client = new Command(Prerequisites.python("python"), Checkout.example("python/client.py"));

        assertThat(client.arguments(Checkout.server("stdio", folder)).output()).isEqualTo(TOTAL);
    }

    @Test
    void typeScriptClientKeepsAVariable() throws Exception {
        String node = Prerequisites.node();
        try (HttpServer server = HttpServer.withToken(folder)) {
            Command client = new Command(node, Checkout.example("typescript/client.ts"), server.url("/mcp"))
                    .variable(HttpServer.TOKEN_VARIABLE, HttpServer.TOKEN);

            assertThat(client.output()).isEqualTo(TOTAL);
        }
    }
}
