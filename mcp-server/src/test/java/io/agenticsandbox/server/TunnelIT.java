package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command line's streams to a server that uses TLS. */
class TunnelIT {
    private static final String SPEC = """
        apiVersion: v1
        kind: AgentSandbox
        metadata: {name: box}
        spec:
          lifecycle:
            onStart: node -e "net.createServer({allowHalfOpen:true}, client => client.pipe(client)).listen(7000)"
        """;

    @TempDir
    Path folder;

    private Server server;
    private Process forward;

    @BeforeEach
    void startAnEchoServerInside() throws Exception {
        Runtimes.require("bubblewrap");
        succeed("""
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=server \\
                -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem""");
        server = Server.start(
                "serve",
                folder.resolve("state"),
                Map.of("AGENTIC_SANDBOX_TOKEN", Server.TOKEN),
                List.of(
                        "--port=0",
                        "--runtime=bubblewrap",
                        "--pool=0",
                        "--tls-cert=" + folder + "/cert.pem",
                        "--tls-key=" + folder + "/key.pem"));
        Eventually.holds(() -> assertThat(server.log()).contains("https://127.0.0.1:"));
        Files.writeString(folder.resolve("spec.yaml"), SPEC);
        succeed("$cli create -f spec.yaml");
    }

    @AfterEach
    void stop() throws Exception {
        if (forward != null) {
            forward.destroy();
        }
        if (server != null) {
            server.close();
        }
    }

    @Test
    void aLateReaderGetsEveryByteAndThenTheEnd() throws Exception {
        byte[] sent = new byte[40 << 20];
        new Random(1).nextBytes(sent);
        try (Socket tunnel = connect()) {
            FutureTask<Boolean> sending = new FutureTask<>(() -> {
                tunnel.getOutputStream().write(sent);
                tunnel.shutdownOutput();
                return true;
            });
            Thread.ofPlatform().daemon().start(sending);
            // Lets the buffers on the way fill up, so that reading has to pause and resume.
            TimeUnit.SECONDS.sleep(2);

            assertThat(Arrays.mismatch(tunnel.getInputStream().readAllBytes(), sent))
                    .isEqualTo(-1);
            assertThat(sending.get()).isTrue();
        }
    }

    @Test
    void aLostServerResetsTheConnectionInsteadOfEndingIt() throws Exception {
        try (Socket tunnel = connect()) {
            tunnel.getOutputStream().write(7);
            assertThat(tunnel.getInputStream().read()).isEqualTo(7);

            server.kill();

            assertThatThrownBy(() -> tunnel.getInputStream().transferTo(OutputStream.nullOutputStream()))
                    .isInstanceOf(SocketException.class)
                    .hasMessageContaining("reset");
        }
    }

    @Test
    void aStreamRefusesACertificateForAnotherNameOrFromAnotherAuthority() throws Exception {
        String port = server.log().replaceFirst("(?s).*?https://127.0.0.1:(\\d+).*", "$1");
        String echo = "$cli exec -i --url https://%s:" + port + " box -- echo in";
        assertThat(succeed(echo.formatted("127.0.0.1"))).isEqualTo("in\n");

        assertThat(succeed("! " + echo.formatted("localhost") + " 2>&1")).contains("No name matching localhost");
        assertThat(succeed("unset AGENTIC_SANDBOX_CA_FILE; ! " + echo.formatted("127.0.0.1") + " 2>&1"))
                .contains("certification path");
    }

    private Socket connect() throws Exception {
        forward = client("exec $cli forward box 0:7000")
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String port = forward.inputReader().readLine().replaceFirst(".* 127.0.0.1:(\\d+) .*", "$1");
        Socket tunnel = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
        tunnel.setSoTimeout(60_000);
        return tunnel;
    }

    private ProcessBuilder client(String script) {
        ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script).directory(folder.toFile());
        builder.environment()
                .putAll(Map.of(
                        "cli",
                        Command.LAUNCHER,
                        "AGENTIC_SANDBOX_TOKEN",
                        Server.TOKEN,
                        "AGENTIC_SANDBOX_STATE_DIR",
                        folder + "/state",
                        "AGENTIC_SANDBOX_CA_FILE",
                        folder + "/cert.pem"));
        return builder;
    }

    private String succeed(String script) throws Exception {
        Command.Outcome outcome = Command.run(client(script), "");
        assertThat(outcome.exitCode()).as(outcome.toString()).isZero();
        return outcome.stdout();
    }
}
