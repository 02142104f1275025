package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands that manage a running server, over TLS. */
class ManagementIT {
    @TempDir
    Path folder;

    @Test
    void aSandboxIsCreatedFilledReadAndRemovedFromTheCommandLine() throws Exception {
        Runtimes.require("bubblewrap");
        shell("""
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
            mkdir -p in/sub out; echo one > 'in/sub/a b'; printf '#!/bin/sh' > in/run; chmod +x in/run; ln -s /etc/passwd in/link
            printf 'apiVersion: v1\\r\\nkind: AgentSandbox\\r\\nmetadata: {name: box, labels: {team: a}}\\r\\n' > spec.yaml""");
        try (Server server = Server.start(
                "serve",
                folder.resolve("state"),
                Map.of("AGENTIC_SANDBOX_TOKEN", ""),
                List.of(
                        "--port",
                        "0",
                        "--runtime",
                        "bubblewrap",
                        "--tls-cert",
                        folder + "/cert.pem",
                        "--tls-key",
                        folder + "/key.pem"))) {
            Eventually.holds(() -> assertThat(server.log()).contains("https://127.0.0.1:"));
            assertThat(shell("$cli validate spec.yaml; $cli create -f spec.yaml"))
                    .contains("valid spec", "sb_");
            assertThat(
                            shell(
                                    "$cli cp in box:; $cli cp box:in out; $cli cp 'box:in/sub/a b' single; cat single 'out/in/sub/a b'; test -x out/in/run; ls out/in"))
                    .isEqualTo("one\none\nrun\nsub\n");
            assertThat(
                            shell(
                                    "$cli stop box; $cli ls -l team=a; $cli start box; $cli logs box; $cli rm box; $cli ls --json"))
                    .containsSubsequence(
                            "box stopped",
                            "box",
                            "stopped",
                            "team=a",
                            "box running",
                            "write_folder in",
                            "box deleted",
                            "[ ]");
            assertThat(shell("! $cli rm box 2>&1")).startsWith("not_found");
        }
        assertThat(shell("! $cli ls 2>&1")).startsWith("not_ready");
        assertThat(
                        shell(
                                "openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out other.pem; ! $cli serve --port 0 --runtime bubblewrap --tls-cert cert.pem --tls-key other.pem 2>&1"))
                .contains("not that of the first certificate");
    }

    private String shell(String script) throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-e").directory(folder.toFile());
        builder.environment()
                .putAll(Map.of(
                        "cli",
                        Command.LAUNCHER,
                        "AGENTIC_SANDBOX_STATE_DIR",
                        folder + "/state",
                        "AGENTIC_SANDBOX_CA_FILE",
                        folder + "/cert.pem"));
        Command.Outcome outcome = Command.run(builder, script);
        assertThat(outcome.exitCode()).as(outcome.toString()).isZero();
        return outcome.stdout();
    }
}
