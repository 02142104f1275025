package io.agenticsandbox.internal.runtime;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.schema.Quantities;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stops, from the host, a sandbox that keeps writing past its disk's size. The agent's own check acts first, and makes
 * writes fail. This class catches usage that the agent cannot see, such as the deleted files of a process that cannot
 * be inspected.
 *
 * <p>Measuring is slow, so a sandbox is measured only once its file system has lost as much space as it had left.
 */
public final class DiskWatch {
    private static final Logger LOG = LoggerFactory.getLogger(DiskWatch.class);
    private static final Duration INTERVAL = Duration.ofMillis(500);
    private static final Duration MAX_MEASURE_TIME = Duration.ofMinutes(2);
    private static final long MIN_GROWTH = 16 << 20;

    /** How many times a sandbox may grow while over its size, which gives the agent time to act first. */
    private static final int MAX_OVERRUNS = 3;

    /** Prints the size in KiB of the folders, and the inode and blocks of each deleted file. It follows no guest's link. */
    private static final String MEASURE = """
    du -scxk -- "$@" 2>/dev/null | tail -n 1
    for pid in $0; do echo /proc/$pid/fd; done | xargs -r sh -c 'find "$@" -maxdepth 1 -lname "* (deleted)" \\
      ! -lname "/memfd:*" ! -lname "/dev/*" -exec stat -L -c "%d:%i %b" {} +' sh 2>/dev/null
    true""";

    /** What to measure: the host's folders, and the processes below this one. */
    public record Target(List<Path> folders, long pid, Optional<IdRange> ids) {}

    /** Asked at each measurement. */
    public interface Locator {
        Target locate() throws IOException, InterruptedException;
    }

    private static final class Watched {
        final Path fileSystem;
        final long limit;
        final Locator locator;
        long used;
        long room;
        int overruns;

        Watched(Path fileSystem, long limit, boolean isEmpty, Locator locator) {
            this.fileSystem = fileSystem;
            this.limit = limit;
            this.locator = locator;
            this.room = isEmpty ? limit : MIN_GROWTH;
        }
    }

    private final Map<Agent, Watched> watched = new ConcurrentHashMap<>();
    private final Map<Path, Long> free = new HashMap<>();
    private boolean isRunning;

    /** Watches until the agent's connection ends. The path is any on the file system that the sandbox writes to. */
    public synchronized void add(Agent agent, MachineConfig config, boolean isEmpty, Path fileSystem, Locator locator) {
        long volumes = config.volumes().stream()
                .filter(volume -> !volume.readOnly())
                .mapToLong(Attachment::sizeBytes)
                .sum();
        watched.put(agent, new Watched(fileSystem, config.diskBytes() + volumes, isEmpty && volumes == 0, locator));
        if (!isRunning) {
            isRunning = true;
            Thread.startVirtualThread(this::run);
        }
    }

    private synchronized boolean hasWork() {
        watched.keySet().removeIf(agent -> !agent.isAlive());
        isRunning = !watched.isEmpty();
        return isRunning;
    }

    private void run() {
        try {
            while (hasWork()) {
                Map<Path, Long> lost = new HashMap<>();
                for (Map.Entry<Agent, Watched> entry : watched.entrySet()) {
                    Watched disk = entry.getValue();
                    disk.room -= lost.computeIfAbsent(disk.fileSystem, this::spaceLost);
                    if (disk.room <= 0) {
                        check(entry.getKey(), disk);
                    }
                }
                Thread.sleep(INTERVAL);
            }
        } catch (InterruptedException e) {
            LOG.debug("The disk watch was interrupted");
        }
    }

    private long spaceLost(Path fileSystem) {
        long now = fileSystem.toFile().getUsableSpace();
        return Math.max(0, requireNonNullElse(free.put(fileSystem, now), now) - now);
    }

    private static void check(Agent agent, Watched disk) throws InterruptedException {
        try {
            long used = measure(disk.locator.locate());
            if (used <= disk.limit) {
                disk.overruns = 0;
            } else if (used >= disk.used + MIN_GROWTH / 2 && ++disk.overruns > MAX_OVERRUNS) {
                agent.disconnect("it went on writing past its disk's size of " + Quantities.formatSize(disk.limit));
            }
            disk.used = used <= disk.limit || used >= disk.used + MIN_GROWTH / 2 ? used : Math.min(used, disk.used);
        } catch (IOException e) {
            LOG.debug("A disk could not be measured: {}", e.toString());
        }
        disk.room = Math.max(MIN_GROWTH, disk.limit - disk.used);
    }

    private static long measure(Target target) throws IOException, InterruptedException {
        String pids = ProcessHandle.of(target.pid()).stream()
                .flatMap(ProcessHandle::descendants)
                .map(process -> Long.toString(process.pid()))
                .collect(Collectors.joining(" "));
        List<String> command = Stream.concat(
                        Stream.of("/bin/sh", "-c", MEASURE, pids),
                        target.folders().stream().map(Path::toString))
                .toList();
        Map<String, Long> sizes = new ConcurrentHashMap<>();
        Programs.check(
                MAX_MEASURE_TIME,
                target.ids().map(range -> range.asOwner(command)).orElse(command),
                line -> {
                    if (line.matches("\\d+\t.*")) {
                        sizes.put("folders", Long.parseLong(line.substring(0, line.indexOf('\t'))) << 10);
                    } else if (line.matches("\\d+:\\d+ \\d+")) {
                        sizes.put(
                                line.substring(0, line.indexOf(' ')),
                                Long.parseLong(line.substring(line.indexOf(' ') + 1)) * 512);
                    }
                });
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }
}
