package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Server;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A crash between the deletion of a sandbox's row and of its log, which the soak meets only by chance. */
class LeftoverLogsIT {
    @TempDir
    Path state;

    @Test
    void theNextServerRemovesALogThatHasNoSandbox() throws Exception {
        Path log = Files.createDirectory(state.resolve("logs")).resolve("sb_" + "0".repeat(32) + ".log");
        Files.writeString(log, "{}\n");

        try (Server server = Server.http(state, "--runtime", "bubblewrap", "--pool", "0")) {
            server.url();
            Eventually.holds(() -> assertThat(log).doesNotExist());
        }
    }
}
