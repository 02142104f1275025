package io.agenticsandbox.server.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Kubectl;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StreamableClient;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** deploy's image and manifests, as they are. */
@Tag(Kubectl.TAG)
@Slow
class DeployIT {
    private static final Path DEPLOY = Command.CHECKOUT.resolve("deploy");

    /** A JRE, the libraries that it and SQLite need, and a shell. */
    private static final String SMALL_ROOT = """
            "$0/bin/jlink" --add-modules java.se,jdk.unsupported,jdk.net --output "$1/jre"
            cp -L --parents $(ldd "$1/jre/bin/java" "$1/jre/lib/server/libjvm.so" | grep -oE ' /(usr/)?lib\\S+|^\\s/lib\\S+' | sort -u) "$1"
            mkdir -p "$1/bin"
            cp "$(command -v busybox)" "$1/bin"
            for name in sh cat rm chmod; do ln -s busybox "$1/bin/$name"; done""";

    @Test
    void theDeployedServerFindsItsSandboxAfterItsPodIsReplaced(@TempDir Path context) throws Exception {
        Runtimes.require("kubernetes");
        // The usual JRE image would have to be pulled.
        Images.succeed("sh", "-euc", SMALL_ROOT, System.getProperty("java.home"), context + "/root");
        Images.build("test-jre:1", "FROM scratch\nCOPY root /\nENV PATH=/jre/bin:/bin\n", context);
        Path jar = Files.createDirectory(context.resolve("target"));
        Files.copy(Path.of("target/agentic-sandbox.jar"), jar.resolve("agentic-sandbox.jar"));
        Images.build("agentic-sandbox-server:0.1.0", DEPLOY.resolve("Dockerfile"), jar, "JRE=test-jre:1");
        Images.load("agentic-sandbox-server:0.1.0");
        Images.succeed("docker", "rmi", "test-jre:1");
        Kubectl.run("--namespace=", "apply", "-k", DEPLOY.toString());
        try {
            assertThat(python("x = 41; x")).isEqualTo("41");
            server("delete", "pods", "--all");
            assertThat(python("x + 1")).isEqualTo("42");
            server(
                    "exec",
                    "deployment/agentic-sandbox",
                    "--",
                    "java",
                    "-jar",
                    "/opt/agentic-sandbox.jar",
                    "rm",
                    "kept");
        } finally {
            server("delete", "deployment/agentic-sandbox", "persistentvolumeclaim/agentic-sandbox");
        }
    }

    private static String python(String code) throws Exception {
        Eventually.holds(
                Duration.ofMinutes(5),
                () -> assertThat(server("get", "pods", "-o", "jsonpath={.items[*].status.containerStatuses[0].ready}"))
                        .isEqualTo("true"));
        String token = server("exec", "deployment/agentic-sandbox", "--", "cat", "/var/lib/agentic-sandbox/state/token")
                .strip();
        Process forward = new ProcessBuilder(Kubectl.command(
                        "-n",
                        "agentic-sandbox",
                        "port-forward",
                        "--address=127.0.0.1",
                        "service/agentic-sandbox",
                        ":8080"))
                .start();
        try {
            URI url = URI.create(
                    "http://" + forward.inputReader(UTF_8).readLine().replaceFirst("Forwarding from (\\S+) .*", "$1"));
            return new StreamableClient(url, "", token)
                    .call("run_code", "sandbox", "kept", "code", code)
                    .text("result");
        } finally {
            forward.destroy();
        }
    }

    private static String server(String... words) throws Exception {
        return Kubectl.run(Stream.concat(Stream.of("-n", "agentic-sandbox"), Stream.of(words))
                .toArray(String[]::new));
    }
}
