package io.agenticsandbox.internal.os;

import io.agenticsandbox.Usage;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Adds up a tree of processes from /proc. See proc_pid_stat(5). */
public final class ProcessUsage {
    private static final long MILLIS_A_TICK = 10;
    private static final Pattern RESIDENT = Pattern.compile("VmRSS:\\s*(\\d+) kB");

    private ProcessUsage() {}

    /** Resident memory counts shared pages in each process, so a cgroup's figure is taken where there is one. */
    public static Usage of(long rootPid, OptionalLong cgroupMemory) throws IOException {
        long ticks = 0;
        long resident = 0;
        Deque<String> pending = new ArrayDeque<>(List.of(Long.toString(rootPid)));
        while (!pending.isEmpty()) {
            Path process = Path.of("/proc", pending.remove());
            String stat = Platform.kernelFile(process.resolve("stat"));
            // A process chooses its own name, which ends at the last parenthesis.
            ticks += Stream.of(stat.substring(stat.lastIndexOf(')') + 1).strip().split(" "))
                    .skip(11)
                    .limit(4)
                    .mapToLong(Long::parseLong)
                    .sum();
            Matcher memory = RESIDENT.matcher(Platform.kernelFile(process.resolve("status")));
            resident += memory.find() ? Long.parseLong(memory.group(1)) << 10 : 0;
            for (Path task : Folders.list(process.resolve("task"))) {
                Stream.of(Platform.kernelFile(task.resolve("children")).split(" "))
                        .filter(pid -> !pid.isEmpty())
                        .forEach(pending::add);
            }
        }
        return new Usage(Duration.ofMillis(ticks * MILLIS_A_TICK), cgroupMemory.orElse(resident));
    }
}
