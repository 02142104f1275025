package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Moves trees of files as tar streams, through tar in the guest. The host unpacks none. */
public final class Archives {
    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(10);
    private static final int MAX_COMPLAINT_LENGTH = 500;
    private static final int BUFFER_BYTES = 256 << 10;

    // The POSIX format keeps nanoseconds, so that make and git see the same times.
    private static final List<String> PACK = List.of(
            "tar",
            "-c",
            "-b",
            "128",
            "--format=posix",
            "--numeric-owner",
            "--sparse",
            "--ignore-failed-read",
            "--warning=no-file-ignored",
            "--anchored",
            "--no-wildcards");

    // The folder is an argument, and never part of the script.
    private static final String UNPACK =
            "mkdir -p -- \"$0\" && cd -- \"$0\" && pwd -P && exec tar -x -p --no-same-owner -b 512 -B --warning=no-timestamp";

    private static final String RESTORE = "exec tar -x -p --numeric-owner -b 2048 -B --warning=no-timestamp -C /";

    /** Only the guest knows its user's HOME. A script's $0 cannot be set, so the script is started again. */
    private static final String EXPAND_HOME = "exec sh -c \"$0\" \"$HOME$1\"";

    // Nothing old is touched until all has arrived. The files get the present time, or make would find them older than
    // its outputs. If the machine ends first, the next one finds the staging folder by the link (see temporaries.py).
    private static final String MERGE = """
        mkdir -p -- "$0" && cd -- "$0" && pwd -P && new=$(mktemp -u .incoming-XXXXXXXXXXXX) || exit
        trap 'rm -rf "$new" "/tmp/.pending$new"' EXIT; trap 'exit 130' INT
        ln -s "$(pwd -P)/$new" "/tmp/.pending$new" 2>/dev/null; mkdir -m 700 "$new" || exit
        tar -x -p -m --no-same-owner -b 512 -B -C "$new" && find "$new" -mindepth 1 -maxdepth 1 -exec cp -al --remove-destination -t . {} +""";

    /** Writes an archive. */
    public interface Packer {
        void writeTo(OutputStream archive) throws IOException, InterruptedException;
    }

    private Archives() {}

    /** Unpacks the user's project in a new sandbox, even if its /workspace is to be read-only. */
    public static void fillWorkspace(Agent agent, Packer packer) throws InterruptedException {
        extract(
                agent,
                command(List.of("sh", "-c", UNPACK, GuestLayout.WORKSPACE)).put("fills_workspace", true),
                packer);
    }

    /** Gives the absolute path of the folder, which is made if it is missing. */
    public static String unpack(Agent agent, String folder, Packer packer) throws InterruptedException {
        return extract(UNPACK, agent, folder, packer);
    }

    /** Like {@link #unpack}, for a folder that may already hold files. A failure leaves those files intact. */
    public static String merge(Agent agent, String folder, Packer packer) throws InterruptedException {
        return extract(MERGE, agent, folder, packer);
    }

    private static String extract(String script, Agent agent, String folder, Packer packer)
            throws InterruptedException {
        boolean isInHome = folder.matches("(?s)~(/.*)?");
        return extract(
                agent,
                command(
                        isInHome
                                ? List.of("sh", "-c", EXPAND_HOME, script, folder.substring(1))
                                : List.of("sh", "-c", script, folder)),
                packer);
    }

    private static String extract(Agent agent, JsonObject command, Packer packer) throws InterruptedException {
        Exchange unpacking = agent.begin(command, true);
        try (OutputStream archive = new BufferedOutputStream(new ExchangeOutput(unpacking), BUFFER_BYTES)) {
            packer.writeTo(archive);
        } catch (IOException e) {
            agent.cancel(unpacking);
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            throw new SandboxException(CONFLICT, "The files could not be read: " + e + ". Try again.", e);
        } catch (InterruptedException | RuntimeException e) {
            agent.cancel(unpacking);
            throw e;
        }
        unpacking.endInput();
        Reply.Run unpacked = Reply.Run.of(agent.finish(unpacking, MAX_COPY_TIME, Agent.Receiver.NONE));
        if (exitCode(unpacked) != 0) {
            throw failed(unpacked);
        }
        return unpacked.stdout().clip().within(MAX_COMPLAINT_LENGTH).strip();
    }

    /** Unpacks what {@link #store} wrote, with its owners. */
    public static void restore(Agent agent, Path file) throws InterruptedException {
        extract(agent, privileged(command(List.of("sh", "-c", RESTORE))), target -> {
            try (InputStream content = Files.newInputStream(file)) {
                Duplex.copy(content, target);
            }
        });
    }

    /** Like {@link #restore}, for an archive that is already in the guest. Unlinks the archive before unpacking. */
    static void restoreLent(Agent agent, String archive) throws InterruptedException {
        run(agent, privileged(command(List.of("sh", "-c", "exec <\"$0\" && rm \"$0\" && " + RESTORE, archive))));
    }

    /** Copies paths below one sandbox's folder to a folder of another. An unreadable file gives a notice, not an error. */
    public static void copy(
            Agent source,
            String from,
            List<String> paths,
            List<String> except,
            Agent target,
            String to,
            Consumer<String> notices)
            throws InterruptedException {
        unpack(target, to, archive -> {
            String complaint = pack(source, packCommand(from, paths, except), frame -> {
                if (frame.type() == Frame.Type.DATA) {
                    archive.write(frame.payload());
                }
            });
            if (!complaint.isEmpty()) {
                notices.accept("Some files were not copied whole: " + complaint);
            }
        });
    }

    /** Archives paths below / into a host file, which only a guest ever unpacks. Returns what was unreadable. */
    public static String store(Agent agent, List<String> paths, List<String> except, Path file, long maxBytes)
            throws IOException, InterruptedException {
        AtomicLong room = new AtomicLong(maxBytes);
        try (OutputStream archive = Files.newOutputStream(file)) {
            return pack(agent, privileged(packCommand("/", paths, except)), frame -> {
                if (frame.type() == Frame.Type.DATA) {
                    if (room.addAndGet(-frame.payload().length) < 0) {
                        throw new SandboxException(
                                TOO_LARGE, "The sandbox's files are larger than its disk. Delete some.");
                    }
                    archive.write(frame.payload());
                }
            });
        }
    }

    /** Runs one of the system's programs in /workspace, which must succeed. */
    public static void run(Agent agent, List<String> words) throws InterruptedException {
        run(agent, command(words).put("cwd", GuestLayout.WORKSPACE));
    }

    private static void run(Agent agent, JsonObject command) throws InterruptedException {
        Reply.Run answer = Reply.Run.of(agent.call(command, MAX_COPY_TIME, null, Agent.Receiver.NONE));
        if (exitCode(answer) != 0) {
            throw failed(answer);
        }
    }

    /** Runs one of the system's programs with this input and output. If it fails, the exception has its message. */
    public static void pipe(
            Agent agent, String folder, List<String> words, InputStream input, OutputStream output, long maxBytes)
            throws IOException, InterruptedException {
        AtomicLong room = new AtomicLong(maxBytes);
        Reply.Run answer = Reply.Run.of(agent.call(
                command(words).put("cwd", folder).put("stream", true), MAX_COPY_TIME, input, frame -> {
                    if (frame.type() == Frame.Type.DATA) {
                        if (room.addAndGet(-frame.payload().length) < 0) {
                            throw new SandboxException(
                                    TOO_LARGE,
                                    words.getFirst() + " gave more than " + Quantities.formatSize(maxBytes)
                                            + ". Send less at once.");
                        }
                        output.write(frame.payload());
                    }
                }));
        if (exitCode(answer) != 0) {
            throw new IOException("in the sandbox: " + complaint(answer));
        }
    }

    static void packFolder(Agent agent, String folder, Agent.Receiver receiver, boolean mayBePartial)
            throws InterruptedException {
        int slash = folder.lastIndexOf('/');
        String complaint = pack(
                agent,
                packCommand(
                        folder.substring(0, slash + 1),
                        List.of(folder.equals("/") ? "." : folder.substring(slash + 1)),
                        List.of()),
                receiver);
        if (!complaint.isEmpty() && !mayBePartial) {
            throw new SandboxException(DENIED, "The folder could not be read whole: " + complaint);
        }
    }

    private static JsonObject packCommand(String from, List<String> paths, List<String> except) {
        List<String> words = new ArrayList<>(PACK);
        except.forEach(path -> words.add("--exclude=" + path));
        words.addAll(List.of("-C", from, "--"));
        words.addAll(paths);
        return command(words).put("stream", true);
    }

    /** Runs as root where the agent can, so that every user's files are copied and keep their owner. */
    private static JsonObject privileged(JsonObject command) {
        return command.put("privileged", true).put("cwd", "/");
    }

    private static String pack(Agent agent, JsonObject command, Agent.Receiver receiver) throws InterruptedException {
        Reply.Run packed = Reply.Run.of(agent.call(command, MAX_COPY_TIME, null, receiver));
        // tar ends with 1 when a file changed while it was read.
        if (exitCode(packed) > 1) {
            throw failed(INTERNAL, packed);
        }
        return complaint(packed);
    }

    private static JsonObject command(List<String> words) {
        // The user's own ~/.local/bin/tar or TAR_OPTIONS must not decide what is copied.
        return Agent.request("execute")
                .put("command", words)
                .put("env", Map.of("PATH", GuestLayout.TOOLS_PATH, "TAR_OPTIONS", "", "CDPATH", ""))
                .put("timeout", MAX_COPY_TIME.toSeconds());
    }

    private static long exitCode(Reply.Run answer) {
        return answer.exitCode() == null ? Long.MAX_VALUE : answer.exitCode();
    }

    private static String complaint(Reply.Run answer) {
        return answer.stderr().clip().within(MAX_COMPLAINT_LENGTH).strip();
    }

    /** Checks tar's message too, because the files that filled the disk may have been removed already. */
    private static SandboxException failed(Reply.Run answer) {
        boolean full = answer.limitsHit().contains("disk")
                || complaint(answer).matches("(?s).*(No space left|Wrote only|File size limit|File too large).*");
        return failed(full ? QUOTA_EXCEEDED : DENIED, answer);
    }

    private static SandboxException failed(ErrorCode code, Reply.Run answer) {
        return new SandboxException(
                code, "The files could not be copied: " + complaint(answer) + " Make room, or copy less.");
    }

    /** Discards writes that the agent no longer accepts. The exit frame reports the reason. */
    private static final class ExchangeOutput extends OutputStream {
        private final Exchange exchange;
        private boolean taken = true;

        ExchangeOutput(Exchange exchange) {
            this.exchange = exchange;
        }

        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            try {
                taken = taken && exchange.write(bytes, offset, length, MAX_COPY_TIME);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException();
            }
        }
    }
}
