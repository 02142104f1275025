package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.io.TempDir;

/** Nothing outlives its server. */
class CleanupIT {
    @TempDir
    Path state;

    @OnEveryRuntime
    void howeverAServerEndsItsMachinesDoAndItsNeighboursDoNot(String runtime) throws Exception {
        Map<String, Consumer<Process>> endings = Map.of(
                "stdin closes", CleanupIT::closeInput,
                "SIGTERM", process -> process.toHandle().destroy(),
                "SIGKILL", process -> process.toHandle().destroyForcibly());
        for (Map.Entry<String, Consumer<Process>> ending : endings.entrySet()) {
            Path shared = state.resolve(ending.getKey());
            try (StdioClient doomed = StdioClient.on(runtime, shared, "--pool", "1")) {
                doomed.shell("(trap '' TERM HUP; setsid sleep 600) > /dev/null 2>&1 &");
                Machines machines = Machines.of(runtime, shared);
                assertThat(machines.alive()).isNotEmpty();
                try (StdioClient neighbour = StdioClient.on(runtime, shared, "--pool", "0")) {
                    neighbour.python("kept = 1");

                    ending.getValue().accept(doomed.server().process());

                    Eventually.holds(
                            Duration.ofSeconds(10L * Runtimes.slowdown(runtime)),
                            () -> assertThat(machines.alive())
                                    .as(ending.getKey())
                                    .isEmpty());
                    Eventually.holds(() -> assertThat(machines.folder()).doesNotExist());
                    assertThat(machines.volumes()).isEmpty();
                    assertThat(neighbour.python("kept")).isEqualTo("1");
                }
            }
        }
    }

    @OnEveryRuntime
    void theNextStartSweepsWhenTheReaperDiedToo(String runtime) throws Exception {
        Machines machines;
        try (StdioClient doomed = StdioClient.on(runtime, state, "--pool", "0")) {
            doomed.shell("echo secret > file");
            machines = Machines.of(runtime, state);
            machines.processes().forEach(ProcessHandle::destroyForcibly);
            doomed.server().process().destroyForcibly().waitFor();
        }
        assertThat(machines.folder()).exists();
        try (StdioClient unused = StdioClient.on(runtime, state, "--pool", "0")) {
            Eventually.holds(() -> assertThat(machines.folder()).doesNotExist());
            assertThat(machines.alive()).isEmpty();
            assertThat(machines.volumes()).isEmpty();
        }
    }

    private static void closeInput(Process process) {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
