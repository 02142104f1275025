package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.StreamableClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What makes starts quick must not change what a caller sees. */
class PoolIT {
    @TempDir
    Path folder;

    @Test
    @Slow
    void aBurstGrowsThePoolToItsCeilingAndQuietShrinksItToItsFloor() throws Exception {
        Runtimes.require("bubblewrap");
        try (Server server = Server.http(folder, "--runtime", "bubblewrap", "--pool", "1", "--max-pool", "2")) {
            StreamableClient client = new StreamableClient(server.url(), "");
            List<Client.Pending> burst = new ArrayList<>();
            for (int count = 0; count < 10; count++) {
                burst.add(client.begin("exec", "command", "true", "ephemeral", true));
            }
            for (Client.Pending call : burst) {
                call.reply().fields();
            }
            for (int depth : List.of(2, 1)) {
                Eventually.holds(
                        () -> assertThat(Rest.of(server).get("/../metrics").text())
                                .contains("sandbox_pool_depth{image=\"base\"} " + depth + ".0"));
            }
        }
    }

    @Test
    void preloadedModulesAreThereAndNothingElseShowsOfThePool() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", folder, "--preload", "decimal,xml.dom")) {
            assertThat(
                            client.python(
                                    "import sys; 'xml.dom' in sys.modules, 'decimal' in globals(), sys._getframe().f_code.co_filename"))
                    .isEqualTo("(True, False, '<cell 1>')");
        }
        try (StdioClient client = StdioClient.on("bubblewrap", folder, "--preload", "no_such_module")) {
            assertThat(client.refusal("run_code", "code", "1")).contains("--preload", "no_such_module");
        }
    }

    @Test
    void pipesThatAreUsedAgainCarryOnlyTheirOwnCallsOutput() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", folder)) {
            client.python("import os, subprocess, time; os.close(1)");
            assertThat(client.call("run_code", "code", "print('back')").text("stdout"))
                    .isEqualTo("back\n");
            client.python("late = subprocess.Popen('read line; echo stray', shell=True, stdin=subprocess.PIPE)");
            assertThat(client.call("run_code", "code", "late.communicate(b'go'); print('own')")
                            .text("stdout"))
                    .isEqualTo("own\n");
        }
    }

    @Test
    void damagedBytecodeIsMadeAgain() throws Exception {
        Path cache = folder.resolve("cache");
        try (StdioClient client =
                StdioClient.on("bubblewrap", folder, "--cache-dir", cache.toString(), "--pool", "0")) {
            client.python("1");
            Path bytecode;
            try (Stream<Path> files = Files.list(cache.resolve("bytecode"))) {
                bytecode = files.findFirst().orElseThrow();
            }
            byte[] whole = Files.readAllBytes(bytecode);
            Files.write(bytecode, Arrays.copyOf(whole, whole.length / 2));
            assertThat(client.call("run_code", "code", "6 * 7", "ephemeral", true)
                            .text("result"))
                    .isEqualTo("42");
            assertThat(Files.size(bytecode)).isGreaterThan(whole.length * 3L / 4);
        }
    }
}
