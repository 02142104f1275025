package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What only the runtimes with a kernel of their own do. */
@Tag(OnEveryRuntime.TAG)
class VmIT {
    private static final String DRAW =
            "import os, random, numpy; [random.random(), numpy.random.random(), os.urandom(8).hex()]";
    private static final String DRAW_IN_NODE =
            "[Math.random(), require('crypto').randomUUID(), require('crypto').randomBytes(8).toString('hex')].join(', ')";

    @TempDir
    Path state;

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void clonesOfATemplateHaveTheRightClockAndTheirOwnRandomness(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "1")) {
            List<String> draws = new ArrayList<>();
            Set<String> boots = new HashSet<>();
            for (int clone = 0; clone < 5; clone++) {
                String name = "clone-" + clone;
                draws.addAll(draws(client, name));
                long before = Instant.now().getEpochSecond();
                List<String> facts = client.call("exec", "command", "date +%s; stat -c %Y /workspace", "sandbox", name)
                        .text("stdout")
                        .lines()
                        .toList();
                assertThat(Long.parseLong(facts.getFirst()))
                        .isBetween(
                                before - Runtimes.slowdown(runtime),
                                Instant.now().getEpochSecond() + 1);
                boots.add(facts.getLast());
            }
            assertThat(draws).hasSize(30).doesNotHaveDuplicates();
            assertThat(boots).as("all come from one boot").hasSize(1);
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void aLiveSnapshotCarriesMemoryProcessesAndDisk(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0", "--memory", "512M")) {
            client.call("run_code", "code", "rows = [1]; open('file', 'w').write('parent')", "sandbox", "parent");
            String echo = client.call("exec", "command", "cat", "background", true, "sandbox", "parent")
                    .text("process");
            draws(client, "parent");
            List<String> draws = new ArrayList<>();
            for (String child : List.of("first", "second")) {
                JsonObject result = client.call(
                                "spawn_child",
                                "sandbox",
                                "parent",
                                "name",
                                child,
                                "inherit",
                                "state",
                                "code",
                                "rows.append(2); open('file', 'a').write('!'); rows")
                        .objects("children")
                        .getFirst();
                assertThat(result.text("result")).isEqualTo("[1, 2]");
                assertThat(client.call("read_file", "path", "file", "sandbox", child)
                                .text("content"))
                        .isEqualTo("parent!");
                assertThat(client.call(
                                        "process", "action", "write", "process", echo, "input", child, "until", child,
                                        "sandbox", child)
                                .text("stdout"))
                        .isEqualTo(child);
                draws.addAll(draws(client, child));
            }
            assertThat(client.call("exec", "command", "curl -s http://refused.test", "sandbox", "parent")
                            .toString())
                    .as("its gateway is back")
                    .contains("allow refused.test");
            draws.addAll(draws(client, "parent"));
            assertThat(draws).hasSize(18).doesNotHaveDuplicates();
            assertThat(client.call("run_code", "code", "rows, open('file').read()", "sandbox", "parent")
                            .text("result"))
                    .isEqualTo("([1], 'parent')");
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    void aStoppedMachineKeepsItsLastWrites(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0", "--max-sandboxes", "1")) {
            client.shell("echo kept > file");
            client.call("exec", "command", "true", "sandbox", "other");
            assertThat(client.shell("cat file")).isEqualTo("kept\n");
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void theMonitorIsConfinedAndGivesFreedMemoryBack(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0")) {
            client.call("run_code", "code", "big = b'x' * (400 << 20)", "timeout", 600);
            Path monitor = Machines.of(runtime, state).processes().stream()
                    .map(process -> Path.of("/proc/" + process.pid()))
                    .max(Comparator.comparingLong(process -> status(process, "VmRSS")))
                    .orElseThrow();
            long full = status(monitor, "VmRSS");
            client.python("del big");
            Eventually.holds(() -> assertThat(status(monitor, "VmRSS")).isLessThan(full - (200 << 10)));

            if (status(Path.of("/proc/self"), "Uid") != 0) {
                Runtimes.skipOutsideCi("Only a server that is root confines the monitor.");
            }
            assertThat(status(monitor, "Uid")).isGreaterThan(65_536);
            assertThat(Files.readString(monitor.resolve("cgroup"))).contains("agentic-sandbox-");
            for (String namespace : List.of("ns/pid", "ns/net", "ns/mnt")) {
                assertThat(Files.readSymbolicLink(monitor.resolve(namespace)))
                        .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/self", namespace)));
            }
            assertThat(Files.exists(monitor.resolve("root/etc")))
                    .as("only the jailer changes the root")
                    .isEqualTo(runtime.equals("qemu"));
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void aCorruptTemplateIsMadeAgain(String runtime, @TempDir Path cache) throws Exception {
        Runtimes.require(runtime);
        Files.createSymbolicLink(
                cache.resolve("images"), Settings.defaults().cacheDir().resolve("images"));
        try (StdioClient client =
                StdioClient.on(runtime, state, "--pool", "0", "--memory", "256M", "--cache-dir", cache.toString())) {
            client.shell("true");
            Path template;
            try (Stream<Path> templates = Files.list(cache.resolve("templates"))) {
                template = templates.filter(Files::isDirectory).findFirst().orElseThrow();
            }
            Files.writeString(template.resolve("state"), "not a snapshot");

            assertThat(client.call("run_code", "code", "6 * 7", "ephemeral", true)
                            .text("result"))
                    .isEqualTo("42");
            assertThat(client.server().log()).contains("could not be restored");
            assertThat(template).doesNotExist();
        }
    }

    @ParameterizedTest(allowZeroInvocations = true)
    @MethodSource(Runtimes.VMS)
    @Slow
    void aWrongKernelOrDiskIsNamedAndLeavesNothing(String runtime, @TempDir Path files) throws Exception {
        String junk = Files.write(files.resolve("junk"), new byte[1 << 20]).toString();
        Map<List<String>, String> causes = Map.of(
                List.of("--kernel", junk + "-missing"), "(?s).*kernel .*junk-missing is not a readable file.*",
                List.of("--kernel", junk), "(?si).*kernel.*",
                List.of("--rootfs", junk), "(?s).*mounting /dev/vda.*");
        for (Map.Entry<List<String>, String> cause : causes.entrySet()) {
            try (StdioClient client = StdioClient.on(
                    runtime,
                    state,
                    "--pool",
                    "0",
                    cause.getKey().getFirst(),
                    cause.getKey().getLast())) {
                assertThat(client.refusal("exec", "command", "true"))
                        .startsWith("not_ready: ")
                        .matches(cause.getValue());
                Machines machines = Machines.of(runtime, state);
                assertThat(machines.alive()).as("the reaper alone").hasSize(1);
                assertThat(machines.folder()).isDirectoryNotContaining("regex:.*/(vm|disk|snapshot|initramfs)-.*");
            }
        }
    }

    private static List<String> draws(Client client, String sandbox) throws Exception {
        String python = client.call("run_code", "code", DRAW, "sandbox", sandbox, "timeout", 600)
                .text("result");
        String node = client.call(
                        "run_code", "code", DRAW_IN_NODE, "language", "js", "sandbox", sandbox, "timeout", 600)
                .text("result");
        return List.of((python + ", " + node).split(", "));
    }

    private static long status(Path process, String field) {
        try {
            Matcher value = Pattern.compile(field + ":\\s+(\\d+)").matcher(Files.readString(process.resolve("status")));
            return value.find() ? Long.parseLong(value.group(1)) : 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
