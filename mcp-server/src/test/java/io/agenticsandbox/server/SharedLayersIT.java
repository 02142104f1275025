package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.HostProject;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Forks, checkpoints and restores of files that are large enough to become a shared layer. */
class SharedLayersIT {
    private static final int STEPS = Integer.getInteger("layers.steps", 24);
    private static final String FILL = "head -c 24M /dev/urandom >ballast; mkdir src; echo 1 >src/file";

    private static final String DIGEST = "cat ballast src/file | cksum";

    @TempDir
    Path state;

    @OnEveryRuntime
    void randomEditsGiveTheSameTreeAsAFullCopy(String runtime) throws Exception {
        editAtRandom(runtime, "allow", "root", Long.getLong("layers.seed", 1));
    }

    @Test
    @Slow
    void andWithoutRootsCapabilities() throws Exception {
        editAtRandom("docker", "deny", "sandbox", Long.getLong("layers.seed", 2));
    }

    @ParameterizedTest
    @ValueSource(strings = {"bubblewrap", "docker"})
    void childrenShareOneCopyAndTheLastOneTakesItAlong(String runtime) throws Exception {
        requireRoot();
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0", "--root", "allow")) {
            client.call("exec", "sandbox", "parent", "command", FILL + "; echo key >secret");
            client.call("checkpoint", "sandbox", "parent", "action", "save");
            client.call("exec", "sandbox", "parent", "command", "rm secret");
            JsonObject forked = client.call(
                    "spawn_child",
                    "sandbox",
                    "parent",
                    "tasks",
                    Collections.nCopies(
                            10, Map.of("code", "import os; os.rename('src', 'lib'); sorted(os.listdir())")));
            assertThat(forked.objects("children"))
                    .extracting(child -> child.text("result"))
                    .hasSize(10)
                    .containsOnly("['ballast', 'lib']");
            String child = forked.objects("children").getFirst().text("sandbox");
            assertThat(client.call(
                                    "exec",
                                    "sandbox",
                                    child,
                                    "user",
                                    "root",
                                    "command",
                                    "find /dev /workspace -name secret -type f")
                            .text("stdout"))
                    .isEmpty();
            // The layer's archive, its unpacked form, and on bubblewrap the parent's own files.
            assertThat(mebibytesIn(state) - (runtime.equals("docker") ? 0 : 24)).isBetween(48, 56);
            client.call("delete_sandbox", "sandbox", "parent");
            Eventually.holds(() -> assertThat(state.resolve("layers")).isEmptyDirectory());
        }
    }

    @Test
    void aLayerCountsTowardTheDiskOfEachSandboxOnIt() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0", "--disk", "40M")) {
            client.shell(FILL);
            client.call("checkpoint", "action", "save");
            client.call("checkpoint", "action", "restore", "name", "1");
            client.call("exec", "command", "head -c 20M /dev/urandom >more");
            // The old disk is being deleted meanwhile, which can hide the write until the next measurement.
            Eventually.holds(
                    () -> assertThat(client.call("exec", "command", "true").toString())
                            .contains("disk"));
        }
    }

    @Test
    void aWriteThroughAnOldMappingIsNotMissed() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.shell(FILL);
            client.python(
                    "import mmap; file = open('src/file', 'r+b'); page = mmap.mmap(file.fileno(), 0); page[0:1] = b'2'");
            assertThat(inChild(client, "cat src/file")).isEqualTo("2\n");
            client.python("page[0:1] = b'3'; page.close(); file.close()");
            assertThat(inChild(client, "cat src/file")).isEqualTo("3\n");
        }
    }

    @Test
    void unchangedChangesToTheSystemAreStoredOnce() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.shell("sudo sh -c 'head -c 10M /dev/urandom >/opt/large; echo 1 >/opt/note'");
            for (int count = 0; count < 4; count++) {
                client.call("checkpoint", "action", "save");
            }
            assertThat(mebibytesIn(state)).isBetween(20, 25);
            assertThat(inChild(client, "cat /opt/note")).isEqualTo("1\n");
            client.shell("echo 2 | sudo tee /opt/note");
            assertThat(inChild(client, "cat /opt/note")).isEqualTo("2\n");
        }
    }

    @Test
    void childrenShareLargeArraysUntilTheyWrite() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.python(
                    "import numpy; small = numpy.ones(3); large = numpy.ones(1 << 20); fixed = large * 2; fixed.flags.writeable = False");
            client.call("checkpoint", "action", "save");
            for (int count = 0; count < 2; count++) {
                client.call("checkpoint", "action", "restore", "name", "1");
                assertThat(
                                client.python(
                                        "large[0] += 1; int(small.sum()), int(large.sum()), int(fixed.sum()), fixed.flags.writeable"))
                        .isEqualTo("(3, 1048577, 2097152, False)");
            }
            String mappings = "open('/proc/self/maps').read().count('/.variables')";
            assertThat(client.python(mappings)).isNotEqualTo("0");
            assertThat(client.python("del large, fixed; " + mappings)).isEqualTo("0");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"bubblewrap", "docker"})
    void aCrashLosesNoLayerAndLeavesNoneBehind(String runtime) throws Exception {
        requireRoot();
        Runtimes.require(runtime);
        try (Server server = Server.http(state, "--runtime", runtime, "--pool", "0")) {
            Rest api = Rest.of(server);
            api.create("{'name': 'first'}");
            api.shell("first", FILL);
            api.create("{'name': 'kept', 'from': 'first'}");
            api.shell("kept", "mv src lib; echo 2 >>lib/file; sync");
            api.delete("/sandboxes/first");
            // Only the running server refers to this one's layer.
            api.create("{'name': 'other'}");
            api.shell("other", FILL);
            api.post("/sandboxes/other/checkpoints", "{}").json();
            api.delete("/sandboxes/other/checkpoints/1");
            assertThat(state.resolve("layers").toFile().list()).hasSize(2);
            server.kill();
        }
        try (Server server = Server.http(state, "--runtime", runtime, "--pool", "0")) {
            Rest api = Rest.of(server);
            String read = "wc -c <ballast; ls; cat lib/file";
            assertThat(api.shell("kept", read)).isEqualTo("25165824\nballast\nlib\n1\n2\n");
            String copy = api.create("{'from': 'kept'}");
            assertThat(api.shell(copy, read)).isEqualTo("25165824\nballast\nlib\n1\n2\n");
            Eventually.holds(
                    () -> assertThat(state.resolve("layers").toFile().list()).hasSize(1));
            api.delete("/sandboxes/kept");
            api.delete("/sandboxes/" + copy);
            Eventually.holds(() -> assertThat(state.resolve("layers")).isEmptyDirectory());
        }
    }

    /** The server is killed while it forks, saves, restores and deletes. Each acknowledged copy must then be whole. */
    @Test
    @Slow
    void aKillAtAnyMomentLosesNoLayerAndLeavesNoneBehind() throws Exception {
        requireRoot();
        Runtimes.require("bubblewrap");
        Random random = new Random(Long.getLong("layers.seed", 3));
        int kills = Integer.getInteger("layers.kills", 12);
        Map<String, String> acknowledged = new ConcurrentHashMap<>();
        int checked = 0;
        for (int kill = 0; kill <= kills; kill++) {
            try (Server server = Server.http(state, "--runtime", "bubblewrap", "--pool", "0")) {
                Rest api = Rest.of(server);
                for (Map.Entry<String, String> copy : acknowledged.entrySet()) {
                    assertThat(api.shell(copy.getKey(), DIGEST)).isEqualTo(copy.getValue());
                    assertThat(api.shell(api.create("{'from': '" + copy.getKey() + "'}"), DIGEST))
                            .isEqualTo(copy.getValue());
                    checked++;
                }
                acknowledged.clear();
                for (JsonObject sandbox : api.get("/sandboxes").json().objects("sandboxes")) {
                    api.delete("/sandboxes/" + sandbox.text("id"));
                }
                Eventually.holds(() ->
                        assertThat(state.resolve("layers").toFile().list()).isNullOrEmpty());
                if (kill < kills) {
                    String first = api.create("{}");
                    api.shell(first, FILL);
                    FutureTask<?> work = new FutureTask<>(() -> forkForever(api, first, acknowledged), null);
                    Thread.startVirtualThread(work);
                    Thread.sleep(random.nextInt(2500));
                    server.kill();
                    assertThatThrownBy(work::get).hasCauseInstanceOf(UncheckedIOException.class);
                }
            }
        }
        assertThat(checked).isPositive();
    }

    @ParameterizedTest
    @ValueSource(strings = {"bubblewrap", "docker"})
    void sandboxesShareAnUnchangedProjectAndSeeEveryEdit(String runtime, @TempDir Path project) throws Exception {
        requireRoot();
        HostProject host = new HostProject(project);
        host.run(FILL + "; chmod 750 src/file; ln -s src/file link; git init -q; git add src link");
        // A project that was written a moment ago is not reused.
        Thread.sleep(2100);
        try (StdioClient client =
                StdioClient.on(runtime, state, "--pool", "0", "--workspace", project.toString(), "--allow-apply")) {
            String look =
                    "find . ! -user sandbox; stat -c '%U %a' src/file; cat link; git status --short src; touch ~/own";
            assertThat(client.shell(look + "; echo 5 >src/file; mv link other"))
                    .isEqualTo("sandbox 750\n1\nA  src/file\n");
            assertThat(client.call("exec", "sandbox", "second", "command", look).text("stdout"))
                    .isEqualTo("sandbox 750\n1\nA  src/file\n");
            assertThat(state.resolve("layers").toFile().list()).hasSize(1);
            assertThat(client.call("changes", "sandbox", "second").get("changed"))
                    .isEqualTo(0);
            assertThat(client.call("changes").get("changed")).isEqualTo(3);
            assertThat(inChild(client, "cat other; ls ~")).isEqualTo("5\nown\n");

            host.run("cp -p src/file .git/time; echo 2 >src/file; touch -r .git/time src/file; rm .git/time");
            assertThat(client.call("exec", "sandbox", "third", "command", "cat link")
                            .text("stdout"))
                    .isEqualTo("2\n");
            client.call("write_file", "sandbox", "third", "path", "new", "content", "made inside");
            client.call("changes", "sandbox", "third", "action", "apply");
            assertThat(project.resolve("new")).hasContent("made inside");
        }
    }

    /** Each step makes a copy of the last one, and every third replaces enough files for a new layer. */
    private static void forkForever(Rest api, String first, Map<String, String> acknowledged) {
        try {
            String last = first;
            for (int step = 0; ; step++) {
                String digest = api.shell(last, DIGEST);
                String copy = api.create("{'from': '" + last + "'}");
                String changed = api.shell(
                        copy,
                        (step % 3 == 2 ? "head -c 24M /dev/urandom >ballast; " : "") + "echo more >>src/file; "
                                + DIGEST);
                assertThat(changed).isNotEqualTo(digest);
                api.post("/sandboxes/" + copy + "/checkpoints", "{}").json();
                acknowledged.put(copy, changed);
                api.post("/sandboxes/" + copy + "/checkpoints/1/restore", "{}").json();
                acknowledged.remove(last);
                api.delete("/sandboxes/" + last);
                last = copy;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Each copy is compared with the listing that its source gave when the copy or the checkpoint was taken. */
    private void editAtRandom(String runtime, String root, String user, long seed) throws Exception {
        String script = Files.readString(Path.of("src/test/resources/layers/tree.py"));
        Random random = new Random(seed);
        try (StdioClient client =
                StdioClient.on(runtime, state, "--root", root, "--pool", "0", "--max-checkpoints", "1000")) {
            String sandbox = "first";
            tree(client, sandbox, user, script, "fill");
            List<String> checkpoints = new ArrayList<>();
            int stepsWithLayer = 0;
            for (int step = 0; step < STEPS; step++) {
                String expected =
                        tree(client, sandbox, user, script, "edit", Integer.toString(random.nextInt(1 << 30)));
                int choice = random.nextInt(4);
                if (choice == 0) {
                    String copy = client.call("create_sandbox", "from", sandbox).text("sandbox");
                    client.call("delete_sandbox", "sandbox", sandbox);
                    sandbox = copy;
                    checkpoints.clear();
                } else if (choice == 1 && !checkpoints.isEmpty()) {
                    int index = random.nextInt(checkpoints.size());
                    client.call(
                            "checkpoint", "sandbox", sandbox, "action", "restore", "name", Integer.toString(index + 1));
                    expected = checkpoints.get(index);
                } else {
                    client.call("checkpoint", "sandbox", sandbox, "action", "save");
                    checkpoints.add(expected);
                }
                assertThat(tree(client, sandbox, user, script, "list"))
                        .as("seed %d, step %d", seed, step)
                        .isEqualTo(expected);
                String[] layers = state.resolve("layers").toFile().list();
                stepsWithLayer += layers != null && layers.length > 0 ? 1 : 0;
            }
            // A VM's state is a snapshot.
            if (!runtime.matches("qemu|firecracker")) {
                assertThat(stepsWithLayer).isGreaterThan(STEPS / 2);
            }
        }
    }

    private static String tree(Client client, String sandbox, String user, String script, String... arguments)
            throws Exception {
        List<String> command = new ArrayList<>(List.of("python3", "-c", script));
        command.addAll(List.of(arguments));
        JsonObject result = client.call("exec", "sandbox", sandbox, "user", user, "command", command, "timeout", 600);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(0);
        assertThat(result.flag("truncated")).isFalse();
        return result.text("stdout");
    }

    private static String inChild(Client client, String command) throws Exception {
        return client.call("spawn_child", "ephemeral", true, "tasks", List.of(Map.of("command", command)))
                .objects("children")
                .getFirst()
                .text("stdout");
    }

    private static int mebibytesIn(Path folder) throws Exception {
        return Integer.parseInt(
                Command.run("du", "-sm", folder.toString()).stdout().replaceFirst("(?s)\\s.*", ""));
    }

    private static void requireRoot() {
        if (!System.getProperty("user.name").equals("root")) {
            Runtimes.skipOutsideCi("Only a root server mounts layers.");
        }
    }
}
