package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Host;
import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Images;
import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.WebServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every package comes from a server of the test's own on loopback. */
@Tag(OnEveryRuntime.TAG)
class ImageBuilderIT {
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private static final String PACKAGES = """
            mkdir -p deb/DEBIAN deb/usr/bin package wheel/cloudpickle-99.dist-info
            printf '%s\\n' 'Package: tiny' 'Version: 1' 'Architecture: all' 'Maintainer: test' 'Description: tiny' >deb/DEBIAN/control
            printf '%s\\n' '#!/bin/sh -e' 'useradd --system tiny' 'install -d -o tiny -g tiny /var/lib/tiny' >deb/DEBIAN/postinst
            printf '%s\\n' '#!/bin/sh' 'echo from apt' >deb/usr/bin/tiny-apt
            chmod 755 deb/DEBIAN deb/DEBIAN/postinst && chmod 4755 deb/usr/bin/tiny-apt
            dpkg-deb --root-owner-group --build deb tiny.deb
            { cat deb/DEBIAN/control; echo 'Filename: tiny.deb'; echo "Size: $(wc -c <tiny.deb)"
              echo "SHA256: $(sha256sum <tiny.deb | cut -c-64)"; } >Packages

            echo '{"name":"tiny","version":"1.0.0","bin":{"tiny-npm":"bin.js"}}' >package/package.json
            echo 'module.exports = "from npm"' >package/index.js
            printf '%s\\n' '#!/usr/bin/env node' 'console.log("from a bin")' >package/bin.js
            tar czf tiny.tgz package

            cd wheel
            echo 'ORIGIN = "from pip"' >cloudpickle.py
            printf '%s\\n' 'Metadata-Version: 2.1' 'Name: cloudpickle' 'Version: 99' >cloudpickle-99.dist-info/METADATA
            printf '%s\\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any' >cloudpickle-99.dist-info/WHEEL
            touch cloudpickle-99.dist-info/RECORD
            python3 -m zipfile -c ../cloudpickle-99-py3-none-any.whl *
            """;

    @TempDir
    Path state;

    @TempDir
    Path files;

    private final List<String> built = new ArrayList<>();

    /** The cache is shared, and must not have the image already. */
    private final ImageRecipe unique =
            ImageRecipe.from("base").env(Map.of("RUN", UUID.randomUUID().toString()));

    @AfterEach
    void removeImages() throws InterruptedException {
        for (String id : built) {
            try {
                host().removeImage(id);
            } catch (SandboxException e) {
                assertThat(e.code()).isEqualTo(ErrorCode.NOT_FOUND);
            }
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.CONTAINERS)
    void everyKindOfStepEndsUpInTheImage(String runtime) throws Exception {
        Runtimes.require(runtime);
        try (WebServer web = new WebServer(files);
                Sandboxes sandboxes = Sandboxes.open(settings(runtime, state)
                        .withBuildHosts(List.of("index.test"))
                        .withNetwork(publishPackages(web)));
                Session session = sandboxes.session()) {
            ImageRecipe recipe = unique.env(Map.of(
                            "PIP_INDEX_URL", "https://index.test/simple",
                            "NPM_CONFIG_REGISTRY", "https://index.test",
                            "ODD", "a 'b' $(c)",
                            "PATH", "/opt/my tools:$PATH"))
                    .copy("/etc/apt/sources.list", "deb [trusted=yes] https://index.test/ /\n".getBytes(UTF_8), 0644)
                    .apt(List.of("tiny"))
                    // The base has an older one from Debian.
                    .pip(List.of("cloudpickle>=99"))
                    .npm(List.of("tiny"))
                    .copy("/opt/my tools/greet", "#!/bin/sh\necho \"$ODD\"\n".getBytes(UTF_8), 0755)
                    .run(
                            "greet >/opt/greeting; id -u >/opt/é; rm -r /usr/bin/rg /usr/share/pixmaps; echo file >/usr/share/pixmaps; touch /tmp/t /workspace/w; echo streamed");
            String id = start(session, recipe);
            assertThat(logOf(session, id)).contains("Step 4 of 8 (apt tiny)", "streamed");

            assertThat(outputIn(session, id, """
                    tiny-apt; tiny-npm; greet; cat /opt/greeting /opt/é /usr/share/pixmaps
                    python3 -c 'import cloudpickle; print(cloudpickle.ORIGIN)'
                    unset NODE_PATH; node -p 'require("tiny")'; node --input-type=module -e 'import t from "tiny"; console.log(t)'
                    id -u; stat -c %a /usr/bin/tiny-apt; stat -c %U /var/lib/tiny w
                    ls /usr/bin/rg /tmp/t /var/lib/apt/lists/* 2>/dev/null; touch /opt/t 2>/dev/null || echo read-only
                    grep -rls '127.0.0.1:3128\\|ca-bundle' /etc/apt /usr/local/etc; echo "${APT_CONFIG-unset}"
                    """))
                    .containsExactly(
                            "from apt",
                            "from a bin",
                            "a 'b' $(c)",
                            "a 'b' $(c)",
                            "0",
                            "file",
                            "from pip",
                            "from npm",
                            "from npm",
                            "1000",
                            "4755",
                            "tiny",
                            "sandbox",
                            "read-only",
                            "/dev/shm/.agent/apt.conf");
            assertThat(host().cachedImages())
                    .filteredOn(image -> image.name().equals(id))
                    .singleElement()
                    .satisfies(image -> {
                        assertThat(image.forms())
                                .containsExactly("archive", runtime.equals("docker") ? "docker" : "owned_folder");
                        assertThat(image.sizeBytes()).isBetween(1L, 100L << 20);
                    });

            String longer = start(session, recipe.run("tiny-apt >/opt/later; rm /opt/greeting"));
            assertThat(logOf(session, longer)).anyMatch(line -> line.startsWith("Step 1 of 1"));
            session.images().delete(id);
            assertThat(host().cachedImages()).noneMatch(image -> image.name().equals(id));
            assertThat(outputIn(
                            session,
                            longer,
                            "greet; cat /opt/later /opt/greeting /opt/é /usr/share/pixmaps; command -v rg"))
                    .containsExactly("a 'b' $(c)", "from apt", "0", "file");
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.CONTAINERS)
    void aFailedStepSaysWhyAndLeavesNothing(String runtime) throws Exception {
        Runtimes.require(runtime);
        Network network = Network.defaults().withRoutes(Map.of("other.test:80", "127.0.0.1:9"));
        try (Sandboxes sandboxes = Sandboxes.open(settings(runtime, state).withNetwork(network));
                Session session = sandboxes.session()) {
            String id = start(session, unique.run("unshare --user true || echo confined; curl -sf http://other.test/"));
            assertThat(failureOf(session, id))
                    .contains("Step 2 of 2 (run unshare", "exit code 22", "--build-host other.test")
                    .endsWith("\nconfined");
            assertThat(Machines.of(runtime, state).volumes()).isEmpty();
            assertThat(state.resolve("disks")).isEmptyDirectory();
            assertThat(inCache(id, Machines.of(runtime, state))).isEmpty();

            assertThat(failureOf(session, start(session, unique.copy("//tmp/a", new byte[1], 0644))))
                    .contains("copy cannot write");
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.CONTAINERS)
    void aBuildEndsWithItsServer(String runtime) throws Exception {
        Runtimes.require(runtime);
        for (boolean killed : List.of(false, true)) {
            Process server = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "-cp",
                            System.getProperty("java.class.path"),
                            EndlessBuild.class.getName(),
                            runtime,
                            state.toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            try {
                String id = server.inputReader().readLine();
                assertThat(id).startsWith("img_");
                Machines machines = Machines.of(runtime, state);
                assertThat(inCache(id, machines)).hasSize(1);
                if (killed) {
                    server.destroyForcibly();
                } else {
                    server.getOutputStream().close();
                }
                assertThat(server.waitFor(1, TimeUnit.MINUTES)).isTrue();
                Eventually.holds(() -> {
                    assertThat(machines.folder()).doesNotExist();
                    assertThat(machines.alive()).isEmpty();
                });
                assertThat(machines.volumes()).isEmpty();
                assertThat(state.resolve("disks")).isEmptyDirectory();
                assertThat(inCache(id, machines)).isEmpty();
            } finally {
                server.destroyForcibly();
            }
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void aVmHostBuildsInAVm(String runtime) throws Exception {
        Runtimes.require(runtime);
        Settings settings = settings(runtime, state);
        // A template would stay in the shared cache.
        try (Sandboxes sandboxes = Sandboxes.open(settings.withVm(settings.vm().withColdBoot(true)));
                Session session = sandboxes.session()) {
            String id = start(
                    session,
                    unique.env(Map.of("WORD", "kept"))
                            .run("id -u >/opt/made; ls /sys/block/vda/dev >>/opt/made; rm /usr/bin/rg"));
            logOf(session, id);
            assertThat(outputIn(session, id, "cat /opt/made; echo $WORD; id -u; command -v rg"))
                    .containsExactly("0", "/sys/block/vda/dev", "kept", "1000");
        }
    }

    /** A server that prints its image's id once the step runs, and closes when its input ends. */
    static final class EndlessBuild {
        public static void main(String[] arguments) throws Exception {
            try (Sandboxes sandboxes = Sandboxes.open(settings(arguments[0], Path.of(arguments[1])))) {
                Images images = sandboxes.session().images();
                String id = images.build(ImageRecipe.from("base").run("echo running; sleep 600"))
                        .id();
                try (Feed log = images.log(id)) {
                    while (!textOf(log.next(PATIENCE).orElseThrow()).equals("running")) {
                        assertThat(log.hasEnded()).isFalse();
                    }
                }
                System.out.println(id);
                System.in.readAllBytes();
            }
            System.exit(0);
        }
    }

    private static Settings settings(String runtime, Path state) {
        Settings settings = Settings.defaults()
                .withRuntime(RuntimeKind.valueOf(runtime.toUpperCase(Locale.ROOT)))
                .withStateDir(state)
                .withPool(0)
                .withVcpu(1)
                .withQueueTimeout(PATIENCE)
                .withAllowBuild(true)
                .withBuildHosts(List.of());
        String binaries = System.getenv("AGENTIC_SANDBOX_FIRECRACKER_DIR");
        return binaries == null || !runtime.equals("firecracker")
                ? settings
                : settings.withVm(
                        settings.vm().withFirecrackerDir(Path.of(binaries)).withSlowdown(Runtimes.slowdown(runtime)));
    }

    private Host host() {
        return Host.with(Settings.defaults().withStateDir(state));
    }

    private String start(Session session, ImageRecipe recipe) {
        built.add(session.images().build(recipe).id());
        return built.getLast();
    }

    private static List<String> logOf(Session session, String id) throws InterruptedException {
        List<String> lines = awaitEnd(session, id);
        assertThat(session.images().get(id).state())
                .as(String.join("\n", lines))
                .isEqualTo(Images.State.READY);
        return lines;
    }

    private static String failureOf(Session session, String id) throws InterruptedException {
        awaitEnd(session, id);
        assertThat(session.images().get(id).state()).isEqualTo(Images.State.FAILED);
        return session.images().get(id).error().orElseThrow();
    }

    private static List<String> awaitEnd(Session session, String id) throws InterruptedException {
        List<String> lines = new ArrayList<>();
        try (Feed log = session.images().log(id)) {
            for (Optional<Event> line = log.next(PATIENCE); line.isPresent(); line = log.next(PATIENCE)) {
                lines.add(textOf(line.get()));
            }
        }
        return lines;
    }

    private static String textOf(Event line) {
        return String.valueOf(line.details().get("text")).strip();
    }

    private static List<String> outputIn(Session session, String image, String script) throws InterruptedException {
        try (Sandbox sandbox = session.create(SandboxOptions.defaults().withImage(image))) {
            List<String> lines = sandbox.run(Work.shell(script).withTimeout(PATIENCE))
                    .stdout()
                    .lines()
                    .toList();
            session.delete(Target.existing(sandbox.id()));
            return lines;
        }
    }

    /** The image, and what the server has half made. */
    private static List<Path> inCache(String id, Machines server) throws IOException {
        try (Stream<Path> images = Files.list(Settings.defaults().cacheDir().resolve("images"))) {
            return images.filter(path -> path.endsWith(id)
                            || path.toString().contains(server.folder().getFileName() + "-"))
                    .toList();
        }
    }

    private Network publishPackages(WebServer web) throws Exception {
        Command.Outcome made = Command.run(new ProcessBuilder("sh", "-e").directory(files.toFile()), PACKAGES);
        assertThat(made.exitCode()).as(made.stderr()).isZero();
        for (String name : List.of("Packages", "tiny.deb", "tiny.tgz", "cloudpickle-99-py3-none-any.whl")) {
            web.on("/" + name, "application/octet-stream", Files.readAllBytes(files.resolve(name)));
        }
        web.on("/simple/cloudpickle/", "text/html", "<a href='/cloudpickle-99-py3-none-any.whl'>a</a>".getBytes(UTF_8));
        web.on("/tiny", "application/json", """
                {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0",
                 "bin": {"tiny-npm": "bin.js"}, "dist": {"tarball": "https://index.test/tiny.tgz"}}}}""".getBytes(UTF_8));
        return Network.defaults()
                .withCaFiles(List.of(files.resolve("ca.pem")))
                .withRoutes(web.flags("index.test").stream()
                        .filter(flag -> flag.contains("="))
                        .map(route -> route.split("=", 2))
                        .collect(Collectors.toMap(route -> route[0], route -> route[1])));
    }
}
