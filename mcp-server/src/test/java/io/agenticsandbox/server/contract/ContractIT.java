package io.agenticsandbox.server.contract;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StreamableClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The same cases on every runtime. -Dcases=REGEX picks some by name. Cases share a server, each in a namespace. */
class ContractIT {
    @TempDir
    Path state;

    private Server server;
    private List<String> serverFlags = List.of();

    @TestFactory
    Stream<DynamicTest> contract() throws IOException {
        List<ContractCase> cases = cases();
        return Runtimes.names().stream()
                .flatMap(runtime -> cases.stream().map(one -> DynamicTest.dynamicTest(runtime + ": " + one.name(), () -> run(runtime, one))));
    }

    @AfterEach
    void stopServer() throws Exception {
        if (server != null) {
            server.close();
        }
    }

    private void run(String runtime, ContractCase one) throws Exception {
        List<String> flags = new ArrayList<>(List.of("--runtime", runtime, "--max-sandboxes", "6"));
        flags.addAll(one.serverFlags());
        if (!flags.equals(serverFlags)) {
            Runtimes.require(runtime);
            stopServer();
            server = Server.http(state, flags.toArray(String[]::new));
            serverFlags = flags;
        }
        try {
            one.run(new StreamableClient(server.url(), one.name()), Runtimes.slowdown(runtime));
        } catch (AssertionError | TimeoutException e) {
            // Maven names a dynamic test by its number alone.
            throw new AssertionError(runtime + ": " + one.name() + ": " + e, e);
        }
    }

    private static List<ContractCase> cases() throws IOException {
        List<ContractCase> cases = new ArrayList<>();
        try (Stream<Path> files = Files.list(Path.of("src/test/resources/contract"))) {
            for (Path file : files.sorted().toList()) {
                for (Object definition : (List<?>) Json.parse(Files.readAllBytes(file))) {
                    cases.add(new ContractCase(JsonObject.of(definition)));
                }
            }
        }
        Predicate<String> wanted = Pattern.compile(System.getProperty("cases", "")).asPredicate();
        return cases.stream()
                .filter(one -> wanted.test(one.name()))
                .sorted(Comparator.comparing(one -> one.serverFlags().toString()))
                .toList();
    }
}
