package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.FileEdit;
import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads and writes a sandbox's files through its agent. The host never opens a path that the guest chose. */
public final class GuestFiles {
    private static final Duration MAX_TRANSFER_TIME = Duration.ofMinutes(10);
    private static final int MAX_PATH_LENGTH = 4096;

    private static final int MAX_NOTE_LENGTH = 200;
    private static final int EMPTY_ENTRY_WIDTH = "{'name':'','type':'','size':},".length();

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
                .put("charset", read.charset().orElse(null))
                .putIfSet("extract", read.extractsText())
                .put("encoding", read.encoding().map(FilePage.Encoding::label).orElse(null));
        Reply.Page page = Reply.Page.of(agent.call(request, MAX_TRANSFER_TIME, null, Agent.Receiver.NONE));
        if (page.note() != null) {
            notices.accept(Clip.of(page.note()).within(MAX_NOTE_LENGTH));
        }
        if (page.data() != null) {
            return new FilePage.Image(
                    Pictures.checked(page.data())
                            .orElseThrow(() -> new SandboxException(
                                    INTERNAL,
                                    "The sandbox sent a picture that no model takes. Read it with encoding base64.")),
                    page.size());
        }
        if (widthOf(page) > Runs.TEXT_BUDGET + 500) {
            throw new SandboxException(INTERNAL, "The sandbox sent a larger page than was asked for. Use exec.");
        }
        if (page.entries() != null) {
            List<FilePage.Entry> entries = page.entries().stream()
                    .map(entry -> new FilePage.Entry(entry.name(), entry.type(), entry.size()))
                    .toList();
            return new FilePage.Folder(entries, Optional.ofNullable(page.nextOffset()));
        }
        tellHowItIsSaved(page.savedAs(), notices);
        if (page.damaged()) {
            notices.accept(
                    "Bytes that are not valid text are shown as \uFFFD. Read with encoding base64 for the exact ones.");
        }
        return new FilePage.Content(
                page.content(),
                "base64".equals(page.encoding()) ? FilePage.Encoding.BASE64 : FilePage.Encoding.UTF_8,
                page.size(),
                Optional.ofNullable(page.nextOffset()),
                Optional.ofNullable(page.nextByteOffset()));
    }

    /** How many characters the page's content and entries take in JSON. */
    private static long widthOf(Reply.Page page) {
        long width = Clip.width(page.content());
        if (page.entries() != null) {
            for (Reply.FolderEntry entry : page.entries()) {
                width += EMPTY_ENTRY_WIDTH + Clip.width(entry.name() + entry.type() + entry.size());
            }
        }
        return width;
    }

    public int edit(FileEdit edit, Consumer<String> notices) throws InterruptedException {
        if (edit.oldText().isEmpty()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "old_text is empty. To make a file or add to it, use write_file.");
        }
        JsonObject request = Agent.request("edit_file")
                .put("path", checked(edit.path()))
                .put("old_text", edit.oldText())
                .put("new_text", edit.newText())
                .put("replace_all", edit.replaceAll());
        Reply.Edited edited = Reply.Edited.of(agent.call(request));
        tellHowItIsSaved(edited.savedAs(), notices);
        return edited.replaced();
    }

    /** Gives true if it was a folder, which comes as a tar archive. */
    public boolean download(String path, OutputStream target, long maxBytes) throws InterruptedException {
        return download(path, isFolder -> target, maxBytes, true, null);
    }

    /**
     * Like the other download, but a folder's archive holds only its content. The function is called before the first
     * byte, is told whether a folder is coming, and returns the target.
     */
    public boolean download(String path, Function<Boolean, OutputStream> opener) throws InterruptedException {
        return download(path, opener, Long.MAX_VALUE, false, null);
    }

    /**
     * Like {@code download}, but skips a folder's unreadable files. Reports them to the listener before it requests
     * the target.
     */
    public boolean downloadReadable(String path, Function<Boolean, OutputStream> opener, Consumer<String> leftOut)
            throws InterruptedException {
        return download(path, opener, Long.MAX_VALUE, false, leftOut);
    }

    private boolean download(
            String path,
            Function<Boolean, OutputStream> opener,
            long maxBytes,
            boolean withFolder,
            @Nullable Consumer<String> leftOut)
            throws InterruptedException {
        AtomicLong received = new AtomicLong();
        AtomicReference<OutputStream> target = new AtomicReference<>();
        Agent.Receiver receiver = frame -> {
            if (frame.type() == Frame.Type.DATA) {
                if (received.addAndGet(frame.payload().length) > maxBytes) {
                    throw new SandboxException(
                            TOO_LARGE,
                            quote(path) + " is over " + Quantities.formatSize(maxBytes) + ". Take it in parts.");
                }
                requireNonNull(target.updateAndGet(open -> open == null ? opener.apply(false) : open))
                        .write(frame.payload());
            }
        };
        JsonObject request =
                Agent.request("send_file").put("path", checked(path)).putIfSet("list_unreadable", leftOut != null);
        JsonObject reply = agent.call(request, MAX_TRANSFER_TIME, null, receiver);
        Reply.Sent sent = Reply.Sent.of(reply);
        List<String> unreadable = leftOut == null ? List.of() : reply.strings("unreadable");
        if (leftOut != null && !unreadable.isEmpty()) {
            leftOut.accept("Files that cannot be read were left out, such as "
                    + Clip.of(String.join(", ", unreadable)).within(MAX_NOTE_LENGTH) + ".");
        }
        Optional<String> folder = Optional.ofNullable(sent.folder());
        target.updateAndGet(open -> open == null ? opener.apply(folder.isPresent()) : open);
        if (folder.isPresent()) {
            Archives.packFolder(agent, folder.get() + (withFolder ? "" : "/."), receiver, !unreadable.isEmpty());
        }
        return folder.isPresent();
    }

    private static void tellHowItIsSaved(@Nullable String savedAs, Consumer<String> notices) {
        Optional.ofNullable(savedAs)
                .ifPresent(how -> notices.accept(
                        "The file is saved with " + Clip.of(how).within(MAX_NOTE_LENGTH) + ", which edit_file keeps."));
    }

    public WrittenFile write(FileWrite write, byte[] content) throws InterruptedException {
        return write(write, new ByteArrayInputStream(content), content.length);
    }

    public WrittenFile write(FileWrite write, InputStream content, long size) throws InterruptedException {
        JsonObject request = Agent.request("write_file")
                .put("path", checked(write.path()))
                .put("size", size)
                .put("append", write.isAppending())
                .put("mode", write.mode().orElse(null));
        Reply.Written written = Reply.Written.of(agent.call(request, MAX_TRANSFER_TIME, content, Agent.Receiver.NONE));
        return new WrittenFile(Clip.of(written.path()).within(2 * MAX_PATH_LENGTH), written.size());
    }

    public String unpack(String folder, InputStream archive) throws InterruptedException {
        return Archives.merge(agent, checked(folder), target -> archive.transferTo(target));
    }

    static String checked(String path) {
        if (path.isEmpty() || path.length() > MAX_PATH_LENGTH || path.indexOf('\0') >= 0) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "path must have 1 to " + MAX_PATH_LENGTH + " characters and no NUL.");
        }
        return path;
    }
}
