package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.LocalRegistry;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Images from a registry on loopback, from Dockerfiles and from sandboxes. */
class AnyImageIT {
    private static final String ARCHITECTURE = System.getProperty("os.arch").equals("aarch64") ? "arm64" : "amd64";
    private static final String BUSYBOX = """
            mkdir -p root/bin root/etc root/workspace root/home/app && cp "$(command -v busybox)" root/bin
            for name in $(busybox --list | grep -v busybox); do ln -s busybox "root/bin/$name"; done
            printf '%s\\n' root:x:0:0::/root:/bin/sh app:x:1234:1234::/home/app:/bin/sh >root/etc/passwd
            printf '%s\\n' root:x:0: app:x:1234: >root/etc/group
            echo seeded >root/workspace/seed; echo old >root/etc/removed
            tar -c --owner=0 --group=0 -C root -f layer.tar .""";
    private static final String NODE = """
            node=$(node -p process.execPath)
            mkdir -p root/usr/bin && cp "$node" root/usr/bin/node
            cp -L --parents $(ldd "$node" | grep -o '/[^ ]*') root
            [ ! -d /usr/share/nodejs/cjs-module-lexer ] || cp -rL --parents /usr/share/nodejs/{acorn*,cjs-module-lexer,minimatch,undici} root || true
            tar -c --owner=0 --group=0 -C root -f layer.tar .""";
    private static final String PROJECT = """
            mkdir testbed
            echo 'exports.add = (a, b) => a - b' >testbed/add.js
            echo 'require("assert").equal(require("./add").add(1, 2), 3); console.log("passed")' >testbed/test.js
            tar -c --owner=1234 --group=1234 -f layer.tar testbed""";

    @TempDir
    Path state;

    @TempDir
    Path files;

    private final List<String> cached = new ArrayList<>();
    private LocalRegistry registry;

    @BeforeEach
    void startRegistry() throws Exception {
        registry = new LocalRegistry(files);
    }

    @AfterEach
    void removeImages() throws Exception {
        registry.close();
        for (String image : cached.reversed()) {
            Command.run(Command.LAUNCHER, "image", "rm", image);
        }
    }

    @OnEveryRuntime
    void anImageWithoutPythonOrBashKeepsItsUserFolderAndVariables(String runtime) throws Exception {
        Path whiteout = registry.layer("mkdir etc; touch etc/.wh.removed; tar -c --owner=0 --group=0 -f layer.tar etc");
        String image = push(
                "busybox",
                Map.of("Env", List.of("PATH=/bin", "WORD=kept"), "WorkingDir", "/etc"),
                registry.layer(BUSYBOX),
                whiteout);
        try (StdioClient client = StdioClient.on(
                runtime,
                state,
                "--root",
                "allow",
                "--image",
                "docker://" + image,
                "--queue-timeout",
                "10m",
                "--pool",
                "0")) {
            assertThat(client.shell("id -u; pwd; echo $WORD; ls; cat /workspace/seed; mkdir /data; sudo -u app id -un")
                            .lines())
                    .startsWith("0", "/etc", "kept")
                    .endsWith("seeded", "app")
                    .doesNotContain("removed");
            assertThat(client.refusal("run_code", "code", "1")).contains("no python3");
            assertThat(client.call("spawn_child", "command", "id -u; ls -d /data", "capabilities", List.of())
                            .objects("children")
                            .getFirst()
                            .text("stdout"))
                    .isEqualTo("1000\n/data\n");
        }
    }

    @OnEveryRuntime
    void aProjectInANodeOnlyImageIsTestedEditedAndTestedAgainWithoutRoot(String runtime) throws Exception {
        String image = push(
                "testbed",
                Map.of("User", "1234:1234", "WorkingDir", "/testbed"),
                registry.layer(NODE),
                registry.layer(PROJECT));
        try (StdioClient client = StdioClient.on(
                runtime, state, "--root", "deny", "--image", image, "--queue-timeout", "10m", "--pool", "0")) {
            assertThat(client.call("run_code", "language", "javascript", "code", "process.getuid()", "timeout", 600)
                            .text("result"))
                    .isEqualTo("1234");
            repairProject(client);
        }
    }

    @OnEveryRuntime
    void aDockerfileBuildsTheSame(String runtime) throws Exception {
        String base = push("both", Map.of(), registry.layer(BUSYBOX), registry.layer(NODE));
        Path context = registry.layer(PROJECT).getParent();
        Files.writeString(context.resolve(".dockerignore"), "**/*.log\n");
        Files.writeString(context.resolve("testbed/noise.log"), "");
        Files.writeString(context.resolve("Dockerfile"), """
                \uFEFFARG BASE
                FROM $BASE
                ARG NAME=default
                ENV GREETING="hello ${NAME}" \\
                    # A comment may interrupt an instruction.
                    HERE=/testbed
                ADD layer.tar /opt/
                RUN rm /etc/removed && echo "$NAME" >/workspace/built
                USER app
                WORKDIR $HERE
                COPY --chown=app test*/ .
                RUN ["touch", "by app"]
                CMD ["ignored"]
                """.replace("\n", "\r\n"));
        Path config = Files.writeString(
                files.resolve("config.yaml"),
                "images: {project: {dockerfile: %s/Dockerfile, build_args: {BASE: '%s', NAME: you}}}"
                        .formatted(context, base));
        try (StdioClient client = StdioClient.on(
                runtime,
                state,
                "--root",
                "deny",
                "--config",
                config.toString(),
                "--image",
                "project",
                "--queue-timeout",
                "10m",
                "--pool",
                "0")) {
            assertThat(client.shell(
                                    "id -un; echo $GREETING $NAME; stat -c '%U %n' *; cat /workspace/built; ls /opt/testbed /etc/removed 2>/dev/null; touch /workspace/new ~/new || true")
                            .lines())
                    .containsExactly(
                            "app",
                            "hello you",
                            "app add.js",
                            "app by app",
                            "app test.js",
                            "you",
                            "/opt/testbed:",
                            "add.js",
                            "test.js");
            cached.add(client.call("list_sandboxes")
                    .objects("sandboxes")
                    .getFirst()
                    .text("image"));
            repairProject(client);
        }
    }

    @OnEveryRuntime
    void aSavedSandboxIsAnImageThatOutlastsTheCache(String runtime) throws Exception {
        Runtimes.require(runtime);
        String base = push("busybox", Map.of(), registry.layer(BUSYBOX));
        try (Server server = Server.http(
                state,
                "--runtime",
                runtime,
                "--root",
                "allow",
                "--allow-build",
                "--allow-image",
                registry.host() + "/*",
                "--pool",
                "0",
                "--queue-timeout",
                "10m")) {
            Rest api = Rest.of(server);
            String prepared = api.create("{'spec': {'image': {'source': '" + base + "'}}}");
            api.shell(
                    prepared, "mkdir /srv; echo system >/srv/a; chown app /srv/a; rm /etc/removed seed; echo work >b");
            Command.Outcome saved = Command.run(
                    "env",
                    "AGENTIC_SANDBOX_TOKEN=" + Server.TOKEN,
                    Command.LAUNCHER,
                    "image",
                    "save",
                    prepared,
                    "--state-dir",
                    state.toString());
            String image = saved.stdout().strip();
            assertThat(image).as(saved.stderr()).startsWith("img_");
            cached.add(image);
            api.delete("/sandboxes/" + prepared).json();
            Command.run(Command.LAUNCHER, "image", "rm", image);

            String copy = api.create("{'spec': {'image': {'source': '" + image + "'}}}");
            assertThat(api.shell(copy, "cat /srv/a *; stat -c %U /srv/a; test ! -e /etc/removed"))
                    .isEqualTo("system\nwork\napp\n");
            api.delete("/sandboxes/" + copy).json();
            Eventually.holds(() -> api.delete("/images/" + image).json());
            assertThat(state.resolve("saved-images")).isEmptyDirectory();
        }
    }

    @Test
    void aBadImageIsRefusedByItsCauseAndLeavesNothing(@TempDir Path cache) throws Exception {
        Path small = registry.layer("touch a; tar -cf layer.tar a");
        Path damaged = registry.layer("touch b; tar -cf layer.tar b");
        String good = registry.push("good", ARCHITECTURE, Map.of(), small);
        Map<String, String> causes = Map.of(
                good + "0",
                "manifest unknown",
                good + "@sha256:" + "0".repeat(64),
                "manifest unknown",
                registry.push("mainframe", "s390x", Map.of(), small),
                "linux/s390x",
                registry.push("damaged", ARCHITECTURE, Map.of(), damaged),
                "Digest did not match",
                registry.push(
                        "climbs",
                        ARCHITECTURE,
                        Map.of(),
                        registry.layer("touch a; tar -cPf layer.tar --transform 's|a|../a|' a")),
                "leaves the image",
                registry.push(
                        "follows",
                        ARCHITECTURE,
                        Map.of(),
                        registry.layer(
                                "ln -s /tmp link; touch a; tar -cf layer.tar --transform 's|^a|link/a|' link a")),
                "leads through the link",
                registry.push("bomb", ARCHITECTURE, Map.of(), registry.layer("truncate -s 5G a; tar -cSf layer.tar a")),
                "--max-disk");
        registry.damage(damaged);
        for (Map.Entry<String, String> bad : causes.entrySet()) {
            Command.Outcome refused = Command.run(
                    Command.LAUNCHER,
                    "image",
                    "build",
                    "--runtime",
                    "bubblewrap",
                    "--image",
                    bad.getKey(),
                    "--cache-dir",
                    cache.toString(),
                    "--state-dir",
                    state.toString(),
                    "--max-disk",
                    "4G");
            assertThat(refused.exitCode()).isNotZero();
            assertThat(refused.stderr()).contains(bad.getValue()).doesNotContain("Exception");
        }
        assertThat(Command.run("find", cache.toString(), "-path", "*/images/*", "-o", "-path", "*/tags/*")
                        .stdout())
                .isEmpty();
    }

    private static void repairProject(Client client) throws Exception {
        assertThat(client.call("exec", "command", "node test.js", "timeout", 600)
                        .text("stderr"))
                .contains("AssertionError");
        client.call("edit_file", "path", "add.js", "old_text", "a - b", "new_text", "a + b");
        assertThat(client.shell("node test.js")).isEqualTo("passed\n");
    }

    private String push(String repository, Map<String, ?> config, Path... layers) throws Exception {
        cached.add(registry.push(repository, ARCHITECTURE, config, layers));
        return cached.getLast();
    }
}
