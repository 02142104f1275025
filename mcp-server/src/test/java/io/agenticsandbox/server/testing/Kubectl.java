package io.agenticsandbox.server.testing;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** The test cluster of build-support/with-kubernetes, as its administrator. Never a cluster that happens to be configured. */
public final class Kubectl {
    public static final String TAG = "kubernetes";

    private Kubectl() {}

    /** In the sandboxes' namespace, unless the words name another. It must succeed. */
    public static String run(String... words) throws IOException, InterruptedException {
        return withInput("", words);
    }

    public static String withInput(String input, String... words) throws IOException, InterruptedException {
        Command.Outcome outcome = Command.run(new ProcessBuilder(command(words)), input);
        assertThat(outcome.exitCode()).as(outcome.stderr()).isZero();
        return outcome.stdout();
    }

    public static List<String> command(String... words) {
        return Stream.concat(
                        Stream.of("kubectl", "--kubeconfig", adminConfig(), "--namespace", "sandboxes"),
                        Stream.of(words))
                .toList();
    }

    public static String adminConfig() {
        return requireNonNull(System.getenv("TEST_ADMIN_KUBECONFIG"), "Run `make test-kubernetes`.");
    }

    public static List<JsonObject> pods(String selector) throws IOException, InterruptedException {
        return JsonObject.of(Json.parse(run("get", "pods", "-o", "json", "-l", selector)))
                .objects("items");
    }

    public static List<String> names(String kind, String selector) throws IOException, InterruptedException {
        return run("get", kind, "-o", "name", "-l", selector).lines().toList();
    }
}
