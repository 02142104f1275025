package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;

/** A folder on the sandboxes' own file system, so that a baseline writes to the same disk. */
record Scratch(Path path) implements AutoCloseable {
    static Scratch of(BenchContext bench) throws IOException {
        return new Scratch(Files.createTempDirectory(
                Files.createDirectories(bench.baselines().settings().stateDir()), "bench"));
    }

    @Override
    public void close() throws IOException {
        FileUtils.deleteDirectory(path.toFile());
    }
}
