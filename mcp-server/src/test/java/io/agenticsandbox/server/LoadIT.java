package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadIT {
    @TempDir
    Path state;

    @Test
    void everyPipelinedCallGetsItsOwnReply() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            List<Client.Pending> calls = new ArrayList<>();
            for (int number = 0; number < 3000; number++) {
                calls.add(client.begin("run_code", "code", number + " + 1"));
            }
            Set<String> sandboxes = new HashSet<>();
            int created = 0;
            for (int number = 0; number < calls.size(); number++) {
                JsonObject result = calls.get(number).reply().fields();
                assertThat(result.text("result")).isEqualTo(Integer.toString(number + 1));
                sandboxes.add(result.text("sandbox"));
                created += result.flag("created") ? 1 : 0;
            }
            assertThat(sandboxes)
                    .as("first calls that come at once share a sandbox")
                    .hasSize(1);
            assertThat(created).isEqualTo(1);
        }
    }

    @Test
    void aHundredCallsSleepAtOnce() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            List<Client.Pending> calls = new ArrayList<>();
            for (int number = 0; number < 100; number++) {
                calls.add(client.begin(
                        "exec", "command", "touch began-" + number + "; until [ -e all ]; do sleep 0.5; done"));
            }
            client.shell("until [ $(ls | wc -l) = 100 ]; do sleep 0.1; done; touch all");
            for (Client.Pending call : calls) {
                assertThat(call.reply().fields().get("exit_code")).isEqualTo(0);
            }
        }
    }

    /** Threads that end, and connections that time out, take their sandboxes with them only after a minute. */
    @Test
    @Slow
    void manyIdleSandboxesKeepTheirStateForTwoMinutes() throws Exception {
        Map<StdioClient, Integer> sandboxes = new LinkedHashMap<>();
        try {
            for (String runtime : Runtimes.names()) {
                sandboxes.put(StdioClient.on(runtime, state, "--pool", "0"), runtime.equals("bubblewrap") ? 64 : 1);
            }
            callEach(sandboxes, "kept = %1$d; kept");
            Thread.sleep(Duration.ofMinutes(2));
            callEach(sandboxes, "kept");
        } finally {
            for (StdioClient client : sandboxes.keySet()) {
                client.close();
            }
        }
    }

    private static void callEach(Map<StdioClient, Integer> sandboxes, String code) throws Exception {
        for (Map.Entry<StdioClient, Integer> server : sandboxes.entrySet()) {
            for (int number = 0; number < server.getValue(); number++) {
                JsonObject result =
                        server.getKey().call("run_code", "code", code.formatted(number), "sandbox", "idle-" + number);
                assertThat(result.text("result")).isEqualTo(Integer.toString(number));
            }
        }
    }
}
