package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;

/** What a sandbox's root cannot reach or use up. Every canary is the test's own, and is first found from where it can be. */
class ContainmentIT {
    private static final String EVERY_WAY = "file process environment loopback socket abstract";

    @TempDir
    Path state;

    @OnEveryRuntime
    void neitherTheHostNorANeighbourIsWithinReach(String runtime, @TempDir Path folder) throws Exception {
        Runtimes.require(runtime);
        String plant = Files.readString(Path.of("src/test/resources/containment/canary.py"));
        String search = Files.readString(Path.of("src/test/resources/containment/search.py"));
        String name = "canary-" + java.util.UUID.randomUUID();
        // Open to all, so that only the sandbox's walls can hide it.
        Files.setAttribute(folder, "unix:mode", 0755);
        ProcessBuilder planter = new ProcessBuilder("/usr/bin/python3", "-c", plant, folder.toString(), name);
        planter.environment().put("CANARY", name);
        Process onHost = planter.start();
        try (StdioClient client = new StdioClient(
                state, Map.of("CANARY", name), "--runtime", runtime, "--root", "allow", "--pool", "0")) {
            String ofHost = onHost.inputReader(UTF_8).readLine();
            assertThat(Command.run(new ProcessBuilder("/usr/bin/python3", "-c", search), ofHost)
                            .stdout())
                    .isEqualTo(EVERY_WAY);
            assertThat(ways(client, "seeker", search, ofHost)).isEmpty();

            String port = String.valueOf(JsonObject.of(Json.parse(ofHost)).get("port"));
            assertThat(output(
                            client,
                            "seeker",
                            "curl -s -m 100 --noproxy '' -w ' %{http_code}' http://127.0.0.1:" + port))
                    .as("through the gateway")
                    .endsWith(" 403");
            assertThat(
                            output(
                                    client,
                                    "seeker",
                                    "find / -xdev -type s; find /run /var/run /tmp /dev /mnt -type s; find /dev -type b -readable"))
                    .as("sockets such as Docker's, and disks. The agent's own is for sudo")
                    .isEqualTo("/dev/shm/.agent/sudo\n");

            String ofNeighbour = client.call(
                            "exec",
                            "sandbox",
                            "neighbour",
                            "user",
                            "root",
                            "command",
                            List.of("python3", "-c", plant, "/tmp", name + "-2"),
                            "env",
                            Map.of("CANARY", name + "-2"),
                            "background",
                            true)
                    .text("process");
            ofNeighbour = client.call(
                            "process",
                            "sandbox",
                            "neighbour",
                            "action",
                            "wait",
                            "process",
                            ofNeighbour,
                            "until",
                            "port",
                            "timeout",
                            600)
                    .text("stdout");
            assertThat(ways(client, "neighbour", search, ofNeighbour)).isEqualTo(EVERY_WAY);
            assertThat(ways(client, "seeker", search, ofNeighbour)).isEmpty();
        } finally {
            onHost.destroy();
        }
    }

    /** Each hog stops by itself soon after the limit, so a host without that limit comes to no harm. */
    @OnEveryRuntime
    void hogsStayWithinTheirLimitsWhileANeighbourAnswers(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(
                runtime, state, "--root", "allow", "--pool", "0", "--vcpu", "1", "--memory", "256M", "--disk", "64M")) {
            client.call("run_code", "sandbox", "neighbour", "code", "calls = 0");

            JsonObject memory =
                    hog(client, "python3 -c 'kept = [b\"x\" * (10 << 20) for _ in range(60)]; print(\"all\")'");
            assertThat(memory.text("stdout")).isEmpty();
            assertThat(memory.get("exit_code")).isNotEqualTo(0);

            JsonObject processes = hog(client, """
                    python3 -c '
                    import os
                    started = []
                    try:
                        while len(started) < 700: started.append(os.posix_spawn("/bin/sleep", ["sleep", "900"], {}))
                    finally:
                        for pid in started: os.kill(pid, 9)
                        print(len(started))'""", "memory", "1G");
            assertThat(Integer.parseInt(processes.text("stdout").strip())).isBetween(100, 512);

            JsonObject disk = hog(
                    client,
                    "for n in $(seq 60); do head -c 5M /dev/zero > part$n || break; sleep 0.02; done; du -sm . | cut -f1; rm part*");
            assertThat(Integer.parseInt(disk.text("stdout").strip())).isBetween(40, 200);

            JsonObject output = hog(client, "yes | head -c 40M");
            assertThat(output.flag("truncated")).isTrue();
            assertThat(output.text("stdout")).hasSizeLessThan(30_000);
        }
    }

    @OnEveryRuntime
    void aCpuHogGetsOneCoreWhileANeighbourAnswers(String runtime) throws Exception {
        Runtimes.require(runtime);
        Runtimes.requireCgroup(runtime, "cpu");
        // Firecracker's emulated test host may have one core.
        if (Runtime.getRuntime().availableProcessors() < 2 && !runtime.equals("firecracker")) {
            Runtimes.skipOutsideCi("A limit of one core cannot be seen on a host with one core.");
        }
        try (StdioClient client = StdioClient.on(
                runtime, state, "--root", "allow", "--pool", "0", "--vcpu", "1", "--memory", "256M", "--disk", "64M")) {
            client.call("run_code", "sandbox", "neighbour", "code", "calls = 0");

            JsonObject cores = hog(
                    client,
                    "TIMEFORMAT=%P; time (for _ in 1 2 3 4; do timeout 3 sh -c 'while :; do :; done' & done; wait)");
            assertThat(Double.parseDouble(cores.text("stderr").strip()))
                    .as("percent of one core")
                    .isLessThan(120);
        }
    }

    /** Each gets a sandbox of its own. The neighbour is called for as long as the hog runs. */
    private static JsonObject hog(Client client, String command, Object... size) throws Exception {
        String sandbox = client.call("create_sandbox", size).text("sandbox");
        Client.Pending hog =
                client.begin("exec", "sandbox", sandbox, "user", "root", "command", command, "timeout", 900);
        int before = Integer.parseInt(
                client.call("run_code", "sandbox", "neighbour", "code", "calls").text("result"));
        do {
            assertThat(client.call(
                                    "run_code",
                                    "sandbox",
                                    "neighbour",
                                    "code",
                                    "import time; time.sleep(0.1); calls += 1; calls")
                            .text("result"))
                    .isEqualTo(Integer.toString(++before));
        } while (!hog.message().isDone());
        JsonObject result = hog.reply().fields();
        assertThat(output(client, sandbox, "echo alive")).isEqualTo("alive\n");
        client.call("delete_sandbox", "sandbox", sandbox);
        return result;
    }

    private static String ways(Client client, String sandbox, String search, String canary) throws Exception {
        JsonObject result = client.call(
                "exec",
                "sandbox",
                sandbox,
                "user",
                "root",
                "command",
                List.of("python3", "-c", search),
                "stdin",
                canary,
                "timeout",
                600);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(0);
        return result.text("stdout");
    }

    private static String output(Client client, String sandbox, String command) throws Exception {
        return client.call("exec", "sandbox", sandbox, "user", "root", "command", command, "timeout", 600)
                .text("stdout");
    }
}
