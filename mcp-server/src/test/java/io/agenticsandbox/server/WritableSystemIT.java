package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Root's changes to the system over a sandbox's life. The contract's root.json has what one session shows. */
class WritableSystemIT {
    private static final String READ =
            "sudo cat /var/lib/service/data; stat -c %U /var/lib/service; test ! -e /usr/bin/rg";

    @TempDir
    Path state;

    @OnEveryRuntime
    void changesSurviveAStopAndACrashAndThenReachAFork(String runtime) throws Exception {
        try (Server server = serve(runtime)) {
            Rest api = Rest.of(server);
            api.create("{'name': 'kept', 'spec': {'lifecycle': {'onExit': 'preserve'}}}");
            api.shell(
                    "kept",
                    "sudo sh -ec 'useradd -r service; install -d -o service /var/lib/service; echo 1 >/var/lib/service/data; rm /usr/bin/rg'");
            restart(api);
            assertThat(api.shell("kept", READ)).isEqualTo("1\nservice\n");
            api.shell("kept", "echo 2 | sudo tee -a /var/lib/service/data; sync");
            server.kill();
        }
        // On Docker, the new mount needs a new container.
        try (Server server = serve(runtime, "--mount", Files.createDirectory(state.resolve("data")) + ":/data")) {
            Rest api = Rest.of(server);
            assertThat(api.shell("kept", READ)).isEqualTo("1\n2\nservice\n");
            assertThat(api.shell(api.create("{'from': 'kept'}"), READ)).isEqualTo("1\n2\nservice\n");
            deleteAll(api);
        }
    }

    @OnEveryRuntime
    void codeThatPythonRunsAtItsStartGetsNoRootThatTheSandboxLacks(String runtime) throws Exception {
        try (Server server = serve(runtime)) {
            Rest api = Rest.of(server);
            api.create(
                    "{'name': 'kept', 'spec': {'lifecycle': {'onExit': 'preserve'}, 'capabilities': ['write_files']}}");
            api.shell("kept", """
                    site=$(python3 -m site --user-site); mkdir -p $site
                    echo 'import os; os.system("sudo touch /planted; echo $? >>/workspace/tries")' >$site/start.pth""");
            restart(api);
            assertThat(api.shell("kept", "sort -u tries; test ! -e /planted")).isEqualTo("1\n");
            deleteAll(api);
        }
    }

    @Test
    void aLinkWhereAMountGoesIsNotFollowedOnTheHost() throws Exception {
        try (Server server = serve("bubblewrap")) {
            Rest api = Rest.of(server);
            api.create(
                    "{'name': 'kept', 'spec': {'storage': {'volumes': [{'name': 'v', 'size': '8M', 'path': '/a/b/c'}]}}}");
            api.shell("kept", "echo in >/a/b/c/file; sudo mv /a /moved; sudo ln -s /oldroot/var/tmp /a");
            restart(api);
            assertThat(api.shell("kept", "stat -c %F /a; cat /a/b/c/file")).isEqualTo("directory\nin\n");
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.CONTAINERS)
    void theHostStopsAWriterThatHidesFromTheAgent(String runtime) throws Exception {
        if (!System.getProperty("user.name").equals("root")) {
            Runtimes.skipOutsideCi("Only a root server can measure Docker's files.");
        }
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0", "--disk", "32M")) {
            // It stops by itself at 1 GiB.
            String hidden = """
                    import ctypes, tempfile, time
                    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
                    held = []
                    for _ in range(256):
                        held.append(tempfile.TemporaryFile(buffering=0))
                        held[-1].write(b"x" * (4 << 20))
                        time.sleep(0.1)""";
            assertThat(client.begin("exec", "command", List.of("python3", "-c", hidden), "timeout", 600)
                            .reply()
                            .text())
                    .contains("past its disk's size of 32M");
        }
    }

    @Test
    void aPrunedContainerIsReported() throws Exception {
        try (Server server = serve("docker")) {
            Rest api = Rest.of(server);
            api.create("{'name': 'kept'}");
            api.shell("kept", "sudo touch /gone; touch stays");
            api.post("/sandboxes/kept/stop", "{}").json();
            String container = Machines.of("docker", state).onlyContainer();
            assertThat(Command.run("docker", "rm", container).exitCode()).isZero();
            JsonObject result = api.exec("kept", "ls stays /gone");
            assertThat(result.text("stdout")).isEqualTo("stays\n");
            assertThat(result.strings("notices").toString()).contains("docker container prune");
            deleteAll(api);
        }
    }

    @Test
    void aContainerThatContainerdStillHoldsAfterACrashIsReplacedWithItsChanges() throws Exception {
        try (Server server = serve("docker")) {
            Rest api = Rest.of(server);
            api.create("{'name': 'kept'}");
            api.shell("kept", "sudo touch /installed; touch stays");
            Machines machines = Machines.of("docker", state);
            // The shim, which is the parent of the container's first process, works in its task's folder.
            String task = Command.run("sh", "-ec", """
                pid=$(docker inspect -f '{{.State.Pid}}' "$0")
                readlink /proc/$(awk '/^PPid/ {print $2}' /proc/$pid/status)/cwd""", machines.onlyContainer())
                    .stdout()
                    .strip();
            if (!task.contains("io.containerd.runtime")) {
                Runtimes.skipOutsideCi("This needs root, and a Docker engine on this machine.");
            }
            api.post("/sandboxes/kept/stop", "{}").json();
            Eventually.holds(() -> assertThat(Path.of(task)).doesNotExist());
            Files.createDirectory(Path.of(task));
            try {
                assertThat(api.shell("kept", "ls /installed stays")).isEqualTo("/installed\nstays\n");
                assertThat(task).doesNotContain(machines.onlyContainer());
                deleteAll(api);
            } finally {
                Files.deleteIfExists(Path.of(task));
            }
        }
    }

    @Test
    void aRefusedCreateLeavesNoVolume() throws Exception {
        try (Server server = serve("bubblewrap")) {
            Rest api = Rest.of(server);
            api.create("{'name': 'taken'}");
            api.post("/volumes", "{'name': 'earlier', 'size': '8M'}").json();
            assertThat(api.post(
                                    "/sandboxes",
                                    "{'name': 'taken', 'spec': {'storage': {'volumes': [{'name': 'inline', 'size': '8M', 'path': '/a'}, {'name': 'earlier', 'size': '8M', 'path': '/b'}]}}}")
                            .refusal())
                    .startsWith("409");
            assertThat(api.get("/volumes").json().objects("volumes"))
                    .extracting(volume -> volume.text("name"))
                    .containsExactly("earlier");
        }
    }

    private Server serve(String runtime, String... flags) throws Exception {
        Runtimes.require(runtime);
        return Server.http(
                state,
                Stream.concat(Stream.of("--runtime", runtime, "--root", "allow", "--pool", "0"), Stream.of(flags))
                        .toArray(String[]::new));
    }

    private static void restart(Rest api) throws Exception {
        api.post("/sandboxes/kept/stop", "{}").json();
        api.post("/sandboxes/kept/start", "{}").json();
    }

    private static void deleteAll(Rest api) throws Exception {
        for (JsonObject sandbox : api.get("/sandboxes").json().objects("sandboxes")) {
            api.delete("/sandboxes/" + sandbox.text("id"));
        }
    }
}
