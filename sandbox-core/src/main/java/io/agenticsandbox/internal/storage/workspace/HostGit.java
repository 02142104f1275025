package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.schema.Quantities;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.eclipse.jgit.lib.Config;
import org.jspecify.annotations.Nullable;

/**
 * git in the user's repository, with no hook, file monitor or network. JGit is not used, because it writes probe files and knows
 * neither SHA-256 nor partial clones.
 *
 * @param quarantine where new objects go instead of the repository, or null
 */
record HostGit(Path folder, @Nullable Path quarantine) implements Git {
    private static final int MAX_COMPLAINT_LENGTH = 500;
    private static final int PIECE_BYTES = 64 << 10;
    private static final List<String> OPTIONS = List.of(
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "protocol.allow=never",
            "--no-replace-objects");

    /** The name, address and line-ending settings that hold in a folder, as a config file. Empty without git. */
    static String usersSettings(Path folder) throws InterruptedException {
        Config copy = new Config();
        try {
            for (String setting : new HostGit(folder, null)
                    .ask("", "config", "-z", "--get-regexp", "^(user\\.(name|email)|core\\.(autocrlf|eol))$")
                    .split("\0", -1)) {
                String[] parts = setting.split("[.\n]", 3);
                if (parts.length == 3) {
                    copy.setString(parts[0], null, parts[1], parts[2]);
                }
            }
        } catch (IOException noneIsSet) {
            return "";
        }
        return copy.toText();
    }

    @Override
    public void run(List<String> arguments, InputStream input, OutputStream output, long maxBytes)
            throws IOException, InterruptedException {
        Path git =
                Programs.find("git").orElseThrow(() -> new IOException("git is not installed on the user's machine"));
        ProcessBuilder builder = new ProcessBuilder(Stream.of(List.of(git.toString()), OPTIONS, arguments)
                        .flatMap(List::stream)
                        .toList())
                .directory(folder.toFile());
        Map<String, String> environment = builder.environment();
        // A server that a git hook started has that repository in its environment.
        environment.keySet().removeIf(name -> name.startsWith("GIT_") && !name.startsWith("GIT_CONFIG_"));
        // A small pack can claim to hold an object of any size.
        environment.putAll(
                Map.of("GIT_ALLOC_LIMIT", "1g", "GIT_NO_LAZY_FETCH", "1", "GIT_OPTIONAL_LOCKS", "0", "LC_ALL", "C"));
        if (quarantine != null) {
            environment.put("GIT_OBJECT_DIRECTORY", quarantine.toString());
        }
        Process process = Programs.start(builder);
        try {
            Thread.startVirtualThread(() -> feed(input, process));
            Future<byte[]> complaint = Threads.inBackground(() -> readStart(process.getErrorStream()));
            Future<Long> copied = Threads.inBackground(() -> copy(process, output, maxBytes));
            copied.get(DEADLINE.toSeconds(), TimeUnit.SECONDS);
            if (process.waitFor() != 0) {
                throw new IOException(new String(complaint.get(), UTF_8).strip());
            }
        } catch (ExecutionException e) {
            throw new IOException(requireNonNullElse(e.getCause(), e).getMessage(), e);
        } catch (TimeoutException e) {
            throw new IOException("git " + arguments.getFirst() + " took too long", e);
        } finally {
            process.destroyForcibly();
        }
    }

    private static void feed(InputStream input, Process process) {
        try (OutputStream target = process.getOutputStream()) {
            input.transferTo(target);
        } catch (IOException ended) {
            // Its exit code says why.
        }
    }

    private static byte[] readStart(InputStream errors) throws IOException {
        byte[] start = errors.readNBytes(MAX_COMPLAINT_LENGTH);
        errors.transferTo(OutputStream.nullOutputStream());
        return start;
    }

    private static long copy(Process process, OutputStream output, long maxBytes) throws IOException {
        long size = 0;
        byte[] piece = new byte[PIECE_BYTES];
        InputStream source = process.getInputStream();
        for (int count = source.read(piece); count >= 0; count = source.read(piece)) {
            size += count;
            if (size > maxBytes) {
                throw new IOException("git gave more than " + Quantities.formatSize(maxBytes));
            }
            output.write(piece, 0, count);
        }
        return size;
    }
}
