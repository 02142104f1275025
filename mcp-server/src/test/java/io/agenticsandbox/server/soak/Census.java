package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Rest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.assertj.core.api.SoftAssertions;

/** What a server at rest holds, on the host and in its JVM. */
record Census(Map<String, List<String>> held, long heapBytes, String histogram, long peakResidentBytes) {
    /** Lazily started helpers, classes that only a fault loads and the last 1,000 events are no leaks. */
    private static final Map<String, Integer> SLACK = Map.of("threads", 4, "descriptors", 4);

    private static final long HEAP_SLACK_BYTES = 6 << 20;
    private static final long MAX_RESIDENT_BYTES = 512 << 20;
    private static final Pattern IDLE_WORKER =
            Pattern.compile("ThreadPoolExecutor.getTask|ForkJoinPool.runWorker|idleJobPoll|ReservedThread");
    private static final int VOLUMES_OF_A_DISK = 3;
    private static final String ESTABLISHED = "01";

    /** Once no sandbox is listed, the pool is full and has the only machines, and nothing on the host changes any more. */
    static Census atRest(Service service) throws Exception {
        Rest api = service.life().api();
        Eventually.holds(() -> {
            Map<String, List<String>> held = service.resources();
            assertThat(api.get("/sandboxes").json().objects("sandboxes")).isEmpty();
            assertThat(api.get("/../metrics").text()).containsPattern("sandbox_pool_depth\\S* " + Service.POOL);
            assertThat(held.getOrDefault("containers", held.get("disks")))
                    .as("machines")
                    .hasSize(Service.POOL);
            assertThat(held.getOrDefault("volumes", List.of()))
                    .as("volumes")
                    .hasSizeLessThanOrEqualTo(Service.POOL * VOLUMES_OF_A_DISK);
            assertThat(service.resources()).isEqualTo(held);
        });
        Process server = service.life().server().process();
        Map<String, List<String>> held = new TreeMap<>(service.resources());
        held.put(
                "descendants", server.descendants().map(ProcessHandle::toString).toList());
        // Before the collection below, which would close those that were merely dropped.
        held.put("descriptors", descriptors(server.pid()));
        held.put("threads", threads(server.pid()));
        String histogram = jcmd(server.pid(), "GC.class_histogram").strip();
        return new Census(
                held,
                Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1)),
                histogram.lines().limit(30).collect(Collectors.joining("\n")),
                peakResidentBytes(server.pid()));
    }

    void assertNoMoreThan(Census before) {
        SoftAssertions.assertSoftly(softly -> {
            before.held.forEach((kind, earlier) -> softly.assertThat(held.get(kind))
                    .as(kind)
                    .hasSizeLessThanOrEqualTo(earlier.size() + SLACK.getOrDefault(kind, 0)));
            softly.assertThat(heapBytes)
                    .as("live heap:%n%s", histogram)
                    .isLessThan(before.heapBytes + HEAP_SLACK_BYTES);
            softly.assertThat(peakResidentBytes).as("peak resident memory").isLessThan(MAX_RESIDENT_BYTES);
        });
    }

    @Override
    public String toString() {
        return held.entrySet().stream()
                        .map(kind -> kind.getKey() + "=" + kind.getValue().size())
                        .collect(Collectors.joining(", "))
                + ", heap KiB=" + (heapBytes >> 10) + ", peak resident MiB=" + (peakResidentBytes >> 20);
    }

    private static long peakResidentBytes(long pid) throws Exception {
        String status = Files.readString(Path.of("/proc/" + pid + "/status"));
        return Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+) kB.*", "$1")) << 10;
    }

    /** Without the connections that clients keep open. One that a client has left does count. */
    private static List<String> descriptors(long pid) throws Exception {
        Set<String> connections = Command.run("cat", "/proc/net/tcp", "/proc/net/tcp6")
                .stdout()
                .lines()
                .map(line -> line.strip().split(" +", -1))
                .filter(columns -> columns[3].equals(ESTABLISHED))
                .map(columns -> "socket:[" + columns[9] + "]")
                .collect(Collectors.toSet());
        return Command.run("find", "/proc/" + pid + "/fd", "-type", "l", "-printf", "%l\\n")
                .stdout()
                .lines()
                .filter(target -> !connections.contains(target))
                .sorted()
                .toList();
    }

    /** Virtual ones too, and not the workers that wait in a pool for a job. */
    private static List<String> threads(long pid) throws Exception {
        Path dump = Files.createTempFile("threads", ".json");
        try {
            jcmd(pid, "Thread.dump_to_file -overwrite -format=json " + dump);
            return JsonObject.of(Json.parse(Files.readAllBytes(dump)))
                    .object("threadDump")
                    .objects("threadContainers")
                    .stream()
                    .flatMap(container -> container.objects("threads").stream())
                    .map(thread -> thread.text("name") + thread.strings("stack"))
                    .filter(thread -> !IDLE_WORKER.matcher(thread).find())
                    .toList();
        } finally {
            Files.delete(dump);
        }
    }

    private static String jcmd(long pid, String command) throws Exception {
        Command.Outcome outcome =
                Command.run(System.getProperty("java.home") + "/bin/jcmd", Long.toString(pid), command);
        assertThat(outcome.exitCode()).as(outcome.toString()).isZero();
        return outcome.stdout();
    }
}
