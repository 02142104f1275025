package io.agenticsandbox.server.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Runtimes;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/** A small tmpfs in a mount namespace of its own, which ends with the test however that ends. */
final class StateDisk implements AutoCloseable {
    private static final long BYTES = 256 << 20;

    private final Path path;
    private final Process holder;

    StateDisk(Path path) throws IOException {
        this.path = Files.createDirectory(path);
        this.holder = new ProcessBuilder(
                        "unshare",
                        "--mount",
                        "--propagation",
                        "slave",
                        "sh",
                        "-c",
                        "mount -t tmpfs -o size=$1,mode=755 soak \"$0\" && echo && exec cat",
                        path.toString(),
                        Long.toString(BYTES))
                .start();
        if (holder.getInputStream().read() < 0) {
            Runtimes.skipOutsideCi("The soak needs root, to mount a disk that it can fill: "
                    + new String(holder.getErrorStream().readAllBytes(), UTF_8).strip());
        }
    }

    /** Put before a command, it runs that in the namespace. */
    List<String> wrapper() {
        return List.of("nsenter", "--mount", "--target", Long.toString(holder.pid()));
    }

    /** The state folder, as seen in the namespace. */
    Path state() {
        return path.resolve("state");
    }

    /** The names in one of the state folder's folders. */
    List<String> names(String folder) {
        return List.of(
                requireNonNullElse(fromOutside(state().resolve(folder)).toFile().list(), new String[0]));
    }

    List<String> mounts() throws IOException {
        return Files.readAllLines(Path.of("/proc/" + holder.pid() + "/mountinfo"));
    }

    /** Takes all free space, up to the disk's size: even a mistake here cannot fill the machine's disk. */
    void fill() throws IOException {
        assertThat(fromOutside(path).toFile().getTotalSpace()).isEqualTo(BYTES);
        byte[] block = new byte[1 << 16];
        try (OutputStream filler =
                Files.newOutputStream(filler(), StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            for (long written = 0; written <= BYTES; written += block.length) {
                filler.write(block);
            }
        } catch (IOException full) {
            assertThat(full).hasMessageContaining("No space left");
            return;
        }
        throw new AssertionError("The state disk did not fill.");
    }

    void free() throws IOException {
        Files.delete(filler());
    }

    @Override
    public void close() throws IOException, InterruptedException {
        holder.getOutputStream().close();
        holder.waitFor();
    }

    private Path filler() {
        return fromOutside(path.resolve("filler"));
    }

    private Path fromOutside(Path inside) {
        return Path.of("/proc/" + holder.pid() + "/root" + inside);
    }
}
