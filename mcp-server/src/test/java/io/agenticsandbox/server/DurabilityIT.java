package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.StreamableClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What outlasts a server. */
class DurabilityIT {
    @TempDir
    Path state;

    @OnEveryRuntime
    void recordsFilesCheckpointsAndSuspendedMemoryOutlastACrash(String runtime) throws Exception {
        Runtimes.require(runtime);
        String id;
        Machines machines;
        try (Server first = serve(runtime)) {
            Rest api = Rest.of(first);
            id = api.create(
                    "{'name': 'lasting', 'labels': {'a': 'b'}, 'spec': {'env': {'STAGE': 'test'}, 'network': {'egress': {'allowedHosts': ['a.test']}}}}");
            api.python(id, "x = 1; open('file', 'w').write('saved')");
            api.post("/sandboxes/lasting/checkpoints", "{'name': 'early'}").json();
            api.post(
                            "/sandboxes/lasting/children",
                            "{'name': 'child', 'command': 'echo own > own; sync', 'timeout': 600}")
                    .json();
            api.python(id, "x = 2; open('file', 'w').write('later')");
            assertThat(api.post("/sandboxes/lasting/suspend", "").json().text("state"))
                    .isEqualTo("suspended");
            new StreamableClient(first.url(), "").call("exec", "command", "true", "timeout", 600);
            machines = Machines.of(runtime, state);
            first.kill();
        }
        try (Server second = serve(runtime)) {
            Rest api = Rest.of(second);
            assertThat(api.get("/sandboxes").json().objects("sandboxes"))
                    .map(one -> one.text("name") + " " + one.text("state"))
                    .containsExactly("lasting suspended", "child suspended");
            assertThat(api.get("/sandboxes/lasting").json().asMap())
                    .containsEntry("id", id)
                    .containsEntry("labels", Map.of("a", "b"))
                    .containsEntry("allowed_hosts", List.of("a.test"));
            JsonObject woken = api.python(id, "import os; x, open('file').read(), os.environ['STAGE']");
            assertThat(woken.text("result")).as(woken.toString()).isEqualTo("(2, 'later', 'test')");
            assertThat(woken.flag("state_lost")).isFalse();
            api.post("/sandboxes/lasting/checkpoints/early/restore", "").json();
            assertThat(api.python(id, "x, open('file').read()").text("result")).isEqualTo("(1, 'saved')");
            assertThat(api.get("/sandboxes/lasting/logs").text()).contains("x = 2");
        }
        try (Server third = serve(runtime)) {
            Rest api = Rest.of(third);
            boolean podWentOn = runtime.equals("kubernetes");
            Eventually.holds(() -> assertThat(api.state("lasting")).isEqualTo(podWentOn ? "running" : "stopped"));
            JsonObject restarted = api.exec(id, "cat file");
            assertThat(restarted.text("stdout")).isEqualTo("saved");
            assertThat(restarted.flag("state_lost")).isEqualTo(!podWentOn);
            assertThat(api.get("/sandboxes/child").json().text("parent")).isEqualTo(id);
            api.delete("/sandboxes/lasting").json();
            assertThat(new StreamableClient(third.url(), "").refusal("exec", "sandbox", "lasting", "command", "true"))
                    .contains("fewer rights");
        }
        assertThat(state.resolve("disks")).isEmptyDirectory();
        assertThat(machines.volumes()).isEmpty();
    }

    @OnEveryRuntime
    void aVolumeOutlivesItsSandboxesAndKeepsItsSize(String runtime) throws Exception {
        Runtimes.require(runtime);
        try (Server server = serve(runtime)) {
            Rest api = Rest.of(server);
            api.post("/volumes", "{'name': 'data', 'size': '32M'}").json();
            String writer = api.create(withVolume("/workspace", "rw"));
            api.shell(writer, "mkdir folder; echo kept > folder/file");
            assertThat(api.send("PUT", "/sandboxes/" + writer + "/files?path=large", "x".repeat(33 << 20))
                            .refusal())
                    .startsWith("429 quota_exceeded");
            assertThat(api.post(
                                    "/sandboxes",
                                    withVolume("/workspace", "rw").replaceFirst("\\{", "{'from': '" + writer + "', "))
                            .refusal())
                    .startsWith("422 unsupported");
            assertThat(api.delete("/volumes/data").refusal()).startsWith("409 conflict");
            String rival =
                    api.post("/sandboxes", withVolume("/data", "ro")).json().text("id");
            assertThat(api.get("/sandboxes/" + rival + "/wait?timeout=600")
                            .json()
                            .text("error"))
                    .startsWith("conflict");
            api.delete("/sandboxes/" + writer).json();
            JsonObject read = api.exec(rival, "cat /data/folder/file; touch /data/new");
            assertThat(read.text("stdout")).isEqualTo("kept\n");
            assertThat(read.text("stderr")).contains("Read-only");
            api.delete("/sandboxes/" + rival).json();
            api.delete("/volumes/data").json();
            assertThat(api.post("/sandboxes", withVolume("/data", "rw")).refusal())
                    .startsWith("404 not_found");
        }
        assertThat(state.resolve("disks")).isEmptyDirectory();
    }

    /** Starting a machine of the other runtimes takes long, so they get fewer kills unless -Dkills says otherwise. */
    @OnEveryRuntime
    @Slow
    void allThatWasAcknowledgedIsThereAfterEachKill(String runtime) throws Exception {
        Runtimes.require(runtime);
        Map<String, String> files = new ConcurrentHashMap<>();
        Set<String> volumes = ConcurrentHashMap.newKeySet();
        Set<String> records = ConcurrentHashMap.newKeySet();
        Random random = new Random(7);
        int kills = Integer.getInteger("kills", runtime.equals("bubblewrap") ? 20 : runtime.equals("docker") ? 3 : 1);
        for (int round = 0; round <= kills; round++) {
            try (Server server = serve(runtime);
                    ExecutorService writers = Executors.newVirtualThreadPerTaskExecutor()) {
                Rest api = Rest.of(server);
                if (round == 0) {
                    api.create("{'name': 'files'}");
                }
                assertThat(api.get("/sandboxes").json().objects("sandboxes"))
                        .map(one -> one.text("id"))
                        .containsAll(records);
                assertThat(api.get("/volumes").json().objects("volumes"))
                        .map(one -> one.text("name"))
                        .containsAll(volumes);
                for (Map.Entry<String, String> file : files.entrySet().stream()
                        .sorted(Map.Entry.comparingByKey())
                        .toList()) {
                    if (round == kills || file.getKey().startsWith((round - 1) + "-")) {
                        assertThat(api.get("/sandboxes/files/files?path=" + file.getKey())
                                        .text()
                                        .equals(file.getValue()))
                                .as(file.getKey())
                                .isTrue();
                    }
                }
                if (round == kills) {
                    System.out.println(runtime + ": " + kills + " kills kept " + files.size() + " files, "
                            + records.size() + " sandboxes and " + volumes.size() + " volumes");
                    for (JsonObject one : api.get("/sandboxes").json().objects("sandboxes")) {
                        api.delete("/sandboxes/" + one.text("id")).json();
                    }
                    break;
                }
                int before = files.size();
                String stem = round + "-";
                List<Future<Integer>> work = List.of(
                        writers.submit(() -> untilKilled(count -> {
                            String content = (stem + count).repeat(1 + 3000 * (count % 5));
                            api.send("PUT", "/sandboxes/files/files?path=" + stem + count, content)
                                    .json();
                            files.put(stem + count, content);
                        })),
                        writers.submit(() -> untilKilled(count -> volumes.add(
                                api.post("/volumes", "{'size': '8M'}").json().text("name")))),
                        writers.submit(() -> untilKilled(count -> {
                            String id = api.post("/sandboxes", "{}").json().text("id");
                            records.add(id);
                            api.get("/sandboxes/" + id + "/wait?timeout=600").json();
                        })));
                int more = 3 + random.nextInt(8);
                Eventually.holds(
                        Duration.ofMinutes(20), () -> assertThat(files.size()).isGreaterThan(before + more));
                server.kill();
                for (Future<Integer> writer : work) {
                    writer.get();
                }
            }
        }
        assertThat(records).isNotEmpty();
        assertThat(state.resolve("disks")).isEmptyDirectory();
    }

    @Test
    void underStdioOnlyAPreservedSandboxPassesToTheNextProcess() throws Exception {
        Runtimes.require("bubblewrap");
        try (StdioClient first = StdioClient.on("bubblewrap", state)) {
            first.call("create_sandbox", "name", "kept", "on_exit", "preserve");
            first.call("write_file", "sandbox", "kept", "path", "a", "content", "still here");
            first.call("write_file", "sandbox", "plain", "path", "a", "content", "gone");
            try (StdioClient rival = StdioClient.on("bubblewrap", state)) {
                assertThat(rival.refusal("read_file", "sandbox", "kept", "path", "a"))
                        .startsWith("conflict");
            }
            first.server().kill();
        }
        try (StdioClient second = StdioClient.on("bubblewrap", state)) {
            assertThat(second.call("list_sandboxes").objects("sandboxes"))
                    .map(one -> one.text("name"))
                    .containsExactly("kept");
            assertThat(second.call("read_file", "sandbox", "kept", "path", "a").text("content"))
                    .isEqualTo("still here");
            assertThat(second.refusal("read_file", "sandbox", "plain", "path", "a"))
                    .startsWith("not_found");
        }
    }

    @Test
    void theCopyOfAProjectIsStillComparedAfterARestart(@TempDir Path project) throws Exception {
        Runtimes.require("bubblewrap");
        Files.writeString(project.resolve("a.txt"), "old\n");
        try (Server first = Server.http(state, "--runtime", "bubblewrap", "--workspace", project.toString())) {
            new StreamableClient(first.url(), "")
                    .call("write_file", "sandbox", "work", "path", "a.txt", "content", "new\n");
            first.kill();
        }
        try (Server second = Server.http(state, "--runtime", "bubblewrap", "--workspace", project.toString())) {
            assertThat(new StreamableClient(second.url(), "")
                            .call("changes", "sandbox", "work", "action", "diff")
                            .text("patch"))
                    .contains("-old\n+new");
        }
    }

    @Test
    void aStoppedParentLastsAsLongAsItsChildIsUsed() throws Exception {
        Runtimes.require("bubblewrap");
        try (Server first = serve("bubblewrap")) {
            Rest api = Rest.of(first);
            api.create("{'name': 'parent'}");
            api.post("/sandboxes/parent/children", "{'name': 'child'}").json();
        }
        try (java.sql.Connection database =
                        java.sql.DriverManager.getConnection("jdbc:sqlite:" + state.resolve("state.db"));
                Statement update = database.createStatement()) {
            assertThat(
                            update.executeUpdate(
                                    "UPDATE sandboxes SET status = json_set(status, '$.state_since', '2020-01-01T00:00:00Z') WHERE name = 'parent'"))
                    .isEqualTo(1);
        }
        try (Server second = serve("bubblewrap")) {
            Rest api = Rest.of(second);
            // Once this has expired, the parent's timer would have fired too.
            String marker = api.post("/sandboxes", "{'spec': {'lifecycle': {'idleTimeout': 2}}}")
                    .json()
                    .text("id");
            Eventually.holds(() -> api.get("/sandboxes/" + marker).refusal());
            assertThat(api.state("child")).isEqualTo("stopped");
        }
        try (Server stricter = serve("qemu")) {
            assertThat(Rest.of(stricter).post("/sandboxes/child/start", "").refusal())
                    .startsWith("403 denied")
                    .contains("isolates less");
        }
    }

    private interface Write {
        void number(int count) throws Exception;
    }

    private static int untilKilled(Write write) throws Exception {
        int count = 0;
        try {
            // A limit refuses nothing here, so the writers stay below them.
            while (count < 40) {
                write.number(count++);
            }
        } catch (IOException killed) {
            // What was not answered is not promised.
        }
        return count;
    }

    private Server serve(String runtime) throws IOException {
        return Server.http(
                state, "--runtime", runtime, "--pool", "0", "--allow-host", "a.test", "--allow-host", "b.test");
    }

    private static String withVolume(String path, String mode) {
        return "{'spec': {'storage': {'volumes': [{'name': 'data', 'path': '" + path + "', 'mode': '" + mode + "'}]}}}";
    }
}
