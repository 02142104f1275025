package io.agenticsandbox.server.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.StreamableClient;
import io.agenticsandbox.server.testing.Suite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The same cases on every runtime. -Dcases=REGEX picks some by name. Cases that need no flags share a server. */
@Tag(OnEveryRuntime.TAG)
class ContractIT {
    @TempDir
    Path state;

    private Server server;
    private String serverRuntime;

    @TestFactory
    Stream<DynamicTest> contract() throws IOException {
        List<ContractCase> all = cases(".*");
        List<ContractCase> core = cases("core.json");
        return Runtimes.namesForCore().stream()
                .flatMap(runtime -> (Runtimes.names().contains(runtime) ? all : core)
                        .stream()
                                .filter(one -> Suite.selected().includes(one.suiteOn(runtime)))
                                .map(one ->
                                        DynamicTest.dynamicTest(runtime + ": " + one.name(), () -> run(runtime, one))));
    }

    @AfterEach
    void stopServer() throws Exception {
        if (server != null) {
            server.close();
        }
    }

    private void run(String runtime, ContractCase one) throws Exception {
        try {
            if (one.serverFlags().isEmpty()) {
                try {
                    one.run(new StreamableClient(sharedServer(runtime).url(), one.name()), runtime);
                } finally {
                    deleteAll(runtime);
                }
            } else {
                try (StdioClient own =
                        StdioClient.on(runtime, state, one.serverFlags().toArray(String[]::new))) {
                    one.run(own, runtime);
                }
            }
        } catch (AssertionError | TimeoutException e) {
            // Maven names a dynamic test by its number alone.
            throw new AssertionError(
                    runtime + ": " + one.name() + ": " + e + (server == null ? "" : "\n" + server.log()), e);
        }
    }

    /** They would outlast the server, and meet the next runtime's cases. */
    private void deleteAll(String runtime) throws Exception {
        if (runtime.equals(serverRuntime)) {
            Rest api = Rest.of(server);
            for (JsonObject sandbox :
                    api.get("/sandboxes?all_namespaces=true").json().objects("sandboxes")) {
                assertThat(sandbox.text("runtime")).isEqualTo(runtime);
                api.delete("/sandboxes/" + sandbox.text("id"));
            }
        }
    }

    private Server sharedServer(String runtime) throws Exception {
        if (!runtime.equals(serverRuntime)) {
            Runtimes.require(runtime);
            stopServer();
            server = Server.http(state, "--runtime", runtime, "--max-sandboxes", "6");
            serverRuntime = runtime;
        }
        return server;
    }

    private static List<ContractCase> cases(String fileNames) throws IOException {
        List<ContractCase> cases = new ArrayList<>();
        try (Stream<Path> files = Files.list(Path.of("src/test/resources/contract"))) {
            for (Path file : files.filter(path -> path.getFileName().toString().matches(fileNames))
                    .sorted()
                    .toList()) {
                for (Object definition : (List<?>) Json.parse(Files.readAllBytes(file))) {
                    cases.add(new ContractCase(JsonObject.of(definition)));
                }
            }
        }
        Predicate<String> wanted =
                Pattern.compile(System.getProperty("cases", "")).asPredicate();
        return cases.stream().filter(one -> wanted.test(one.name())).toList();
    }
}
