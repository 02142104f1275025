package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Settings;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The driver against a stand-in, which never opens /dev/kvm. `make test-firecracker` has the real thing. */
class FirecrackerDriverIT {
    @TempDir
    Path state;

    @TempDir
    Path cache;

    @TempDir
    Path binaries;

    @BeforeEach
    void install() throws Exception {
        Runtimes.require("bubblewrap");
        Runtimes.require("qemu");
        Files.createSymbolicLink(
                cache.resolve("images"), Settings.defaults().cacheDir().resolve("images"));
        Files.copy(
                Path.of("src/test/resources/stand-in/firecracker"),
                binaries.resolve("firecracker"),
                StandardCopyOption.COPY_ATTRIBUTES);
    }

    @Test
    void autoPicksItAndRestoresFromOneTemplateForEachSize() throws Exception {
        for (String memory : List.of("256M", "256M", "512M")) {
            try (StdioClient client = start("--memory", memory)) {
                client.python("kept = 6");
                assertThat(client.call("spawn_child", "inherit", "state", "command", "echo child")
                                .toString())
                        .contains("child\\n");
                assertThat(client.python("kept * 7"))
                        .as("the parent is attached again")
                        .isEqualTo("42");
                assertThat(client.server().log()).contains("Using firecracker", "without the jailer");
            }
        }
        try (Stream<Path> templates = Files.list(cache.resolve("templates"))) {
            assertThat(templates.filter(Files::isDirectory)).hasSize(2);
        }
    }

    @Test
    void aFallbackIsReportedAndCanBeRefused() throws Exception {
        Files.writeString(binaries.resolve("mode"), "refuse");
        try (StdioClient client = start()) {
            assertThat(client.python("6 * 7")).isEqualTo("42");
            assertThat(client.server().log())
                    .contains("Not using firecracker: a trial guest failed", "Error creating KVM object");
        }
        try (StdioClient client = start("--min-isolation", "vm")) {
            assertThat(client.refusal("exec", "command", "true"))
                    .contains("Error creating KVM object", "--min-isolation vm refuses");
        }
    }

    @Test
    void anOldVersionIsNamedAndLeavesNothing() throws Exception {
        assertStartFails("old", "older than 1.14");
    }

    @Test
    @Slow
    void aSilentGuestIsNamedAndLeavesNothing() throws Exception {
        assertStartFails("silent", "did not answer within 30 s. Its last output: the last words");
    }

    private void assertStartFails(String mode, String cause) throws Exception {
        Files.writeString(binaries.resolve("mode"), mode);
        try (StdioClient client = start("--runtime", "firecracker")) {
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("not_ready: ")
                    .contains(cause);
            assertThat(Machines.of("firecracker", state).folder()).isDirectoryNotContaining("regex:.*/(vm|disk)-.*");
        }
    }

    @Test
    void aGpuIsUnsupported() throws Exception {
        try (StdioClient client = start("--runtime", "firecracker", "--gpu")) {
            assertThat(client.refusal("exec", "command", "true")).startsWith("unsupported: ");
        }
    }

    @Test
    void aMissingOrWrongBinaryIsNamed() throws Exception {
        Files.writeString(binaries.resolve("firecracker"), "#!/bin/sh\necho something else\n");
        try (StdioClient client = start("--runtime", "firecracker")) {
            assertThat(client.refusal("exec", "command", "true")).contains("is not Firecracker");
            Files.delete(binaries.resolve("firecracker"));
            assertThat(client.refusal("exec", "command", "true")).contains("there is no firecracker in", "setup");
        }
    }

    private StdioClient start(String... flags) throws Exception {
        return new StdioClient(
                state,
                Map.of(
                        "AGENTIC_SANDBOX_KVM",
                        "force",
                        "AGENTIC_SANDBOX_FIRECRACKER_DIR",
                        binaries.toString(),
                        "AGENTIC_SANDBOX_POOL",
                        "0"),
                // As a variable, it would also make the launcher write its start-up archive there, after the test has
                // ended.
                Stream.concat(Stream.of(flags), Stream.of("--cache-dir", cache.toString()))
                        .toArray(String[]::new));
    }
}
