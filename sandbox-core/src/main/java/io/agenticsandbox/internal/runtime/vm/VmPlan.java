package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.runtime.MachineConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What to start: the first disk is the read-only root, the second the sandbox's own, and the rest volumes and data. */
public record VmPlan(MachineConfig config, Path root, Path disk, List<Drive> data, Source source) {
    /** Limits the guest's disk throughput, so that one sandbox cannot starve the others. */
    public static final long BYTES_A_SECOND = 500L << 20;

    public static final long OPERATIONS_A_SECOND = 20_000;

    /** A further disk. */
    public record Drive(Path file, boolean writable) {}

    /** Where the guest's memory comes from. */
    public sealed interface Source {}

    /** A cold start. */
    public record Boot(Path kernel, Path initramfs) implements Source {
        /** A panic ends the monitor. The console shows only errors. */
        public static final String ARGUMENTS =
                "quiet loglevel=3 reboot=k panic=-1 i8042.noaux i8042.nomux i8042.dumbkbd swiotlb=noforce";
    }

    /** A start from what {@link Vm#save} wrote. */
    public record Restore(Path folder) implements Source {}

    /** The files that the monitor only reads, by the names that it knows them by. Snapshots record those names. */
    public Map<String, Path> inputs() throws IOException {
        Map<String, Path> inputs = new TreeMap<>(Map.of("root.ext4", root));
        drives().forEach((name, drive) -> {
            if (!drive.writable()) {
                inputs.put(name, drive.file());
            }
        });
        switch (source) {
            case Boot boot -> inputs.putAll(Map.of("kernel", boot.kernel(), "initramfs", boot.initramfs()));
            case Restore restore ->
                Stream.of("state", "memory")
                        .filter(name -> Files.exists(restore.folder().resolve(name)))
                        .forEach(name -> inputs.put(name, restore.folder().resolve(name)));
        }
        return inputs;
    }

    /** The further disks in order, by the names that the monitor knows them by. */
    public Map<String, Drive> drives() {
        Map<String, Drive> named = new LinkedHashMap<>();
        data.forEach(drive -> named.put("data" + named.size(), drive));
        return named;
    }
}
