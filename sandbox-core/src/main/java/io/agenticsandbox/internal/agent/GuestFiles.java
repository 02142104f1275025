package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** Reads and writes a sandbox's files through its agent. The host never opens a path that the guest chose. */
public final class GuestFiles {
    private static final Duration LONGEST_TRANSFER = Duration.ofMinutes(10);
    private static final int LONGEST_PATH = 4096;

    private final Agent agent;

    public GuestFiles(Agent agent) {
        this.agent = agent;
    }

    public FilePage read(FileRead read, Consumer<String> notices) throws InterruptedException {
        if (read.line().isPresent() && read.byteOffset().isPresent()) {
            throw new SandboxException(INVALID_ARGUMENT, "offset and byte_offset both say where to start. Pass one.");
        }
        JsonObject request = Agent.request("read_file")
                .put("path", checked(read.path()))
                .put("budget", Runs.TEXT_BUDGET)
                .put("offset", read.line().orElse(null))
                .put("limit", read.lineLimit().orElse(null))
                .put("byte_offset", read.byteOffset().orElse(null))
                .put("encoding", read.encoding().map(FilePage.Encoding::label).orElse(null));
        JsonObject page = agent.call(request, LONGEST_TRANSFER, null, Agent.Receiver.NONE);
        if (page.toString().length() > Runs.TEXT_BUDGET + 500) {
            throw new SandboxException(INTERNAL, "The sandbox sent a larger page than was asked for. Use exec.");
        }
        if (page.has("entries")) {
            List<FilePage.Entry> entries = page.objects("entries").stream()
                    .map(entry -> new FilePage.Entry(
                            entry.text("name"),
                            entry.text("type"),
                            entry.integer("size").orElse(0L)))
                    .toList();
            return new FilePage.Folder(entries, page.integer("next_offset"));
        }
        page.string("charset").ifPresent(charset -> notices.accept("The file is saved as " + charset + "."));
        if (page.flag("damaged")) {
            notices.accept(
                    "Bytes that are not valid text are shown as \uFFFD. Read with encoding base64 for the exact ones.");
        }
        return new FilePage.Content(
                page.text("content"),
                page.text("encoding").equals("base64") ? FilePage.Encoding.BASE64 : FilePage.Encoding.UTF_8,
                page.integer("size").orElse(0L),
                page.integer("next_offset"),
                page.integer("next_byte_offset"));
    }

    public WrittenFile write(FileWrite write, byte[] content) throws InterruptedException {
        JsonObject request = Agent.request("write_file")
                .put("path", checked(write.path()))
                .put("size", content.length)
                .put("append", write.isAppending())
                .put("mode", write.mode().orElse(null));
        JsonObject written =
                agent.call(request, LONGEST_TRANSFER, new ByteArrayInputStream(content), Agent.Receiver.NONE);
        return new WrittenFile(
                Clip.of(written.text("path")).within(2 * LONGEST_PATH),
                written.integer("size").orElse(0L));
    }

    private static String checked(String path) {
        if (path.isEmpty() || path.length() > LONGEST_PATH || path.indexOf('\0') >= 0) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "path must have 1 to " + LONGEST_PATH + " characters and no NUL.");
        }
        return path;
    }
}
