package io.agenticsandbox;

import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A running sandbox, held for some calls. Closing it lets go of it, and destroys it only if it is ephemeral. */
public interface Sandbox extends AutoCloseable {
    String id();

    Optional<String> name();

    /** Whether acquiring it made it. */
    boolean created();

    /** Sentences that the caller needs, gathered since it was acquired: a limit was hit, state was lost. */
    List<String> notices();

    RunResult run(Work work) throws InterruptedException;

    FilePage read(FileRead request) throws InterruptedException;

    WrittenFile write(FileWrite request, byte[] content) throws InterruptedException;

    /** The same from a stream. A size that is known lets a file that cannot fit be refused at once; otherwise pass 0. */
    WrittenFile upload(FileWrite request, InputStream content, long size) throws InterruptedException;

    /** Adds a tar archive's content to a folder, and gives that folder's absolute path. A failure changes nothing. */
    String unpack(String folder, InputStream archive) throws InterruptedException;

    /** Gives the number of replacements. A failure changes nothing. */
    int edit(FileEdit request) throws InterruptedException;

    /** Copies a file, or a folder's content, from a folder that the operator made readable. */
    WrittenFile copyFromHost(Path source, FileWrite request) throws InterruptedException;

    /** Writes a file's bytes, or a folder as a tar archive. Gives true for a folder. */
    boolean download(String path, OutputStream target, long maxBytes) throws InterruptedException;

    /** The same without a limit, for a receiver that must know first whether a folder is coming. The archive has only that folder's content, as {@link #unpack} takes it. */
    void download(String path, Function<Boolean, OutputStream> target) throws InterruptedException;

    /** The same, but leaves out a folder's unreadable files. {@link #notices} says so before the target is asked for. */
    default void downloadReadable(String path, Function<Boolean, OutputStream> target) throws InterruptedException {
        download(path, target);
    }

    /** Hands a file, or a folder as a tar archive, to the user. Nothing in the output folder is overwritten. */
    Path save(String path) throws InterruptedException;

    List<ProcessInfo> processes() throws InterruptedException;

    RunResult process(ProcessRequest request) throws InterruptedException;

    /** What was changed in the copy of the workspace, or for a child what differs from its parent. The paths, if there are any, narrow it. */
    Changes diff(List<String> paths) throws InterruptedException;

    /** Brings in what was changed on the host, except where it conflicts. */
    Changes pull(List<String> paths) throws InterruptedException;

    /** Writes the changes to the host's workspace, all or none. */
    Changes apply(List<String> paths) throws InterruptedException;

    /** Writes those changes to the host's workspace that it may, and lists the rest. */
    default PartialApply applyPartly(List<String> paths) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox applies all changes or none.");
    }

    /**
     * Brings the commits of the checked-out branch to the host as a new branch under sandbox/.
     *
     * @param submodule its path, or empty for the project's own repository
     */
    default Branch branch(Optional<String> submodule) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no repository of the user's.");
    }

    /** Runs a shell for a person, and gives its exit code. */
    int shell(Terminal terminal) throws InterruptedException;

    /**
     * Starts a command as a background process, attached to its input and output from the start. Only a timeout that was set
     * ends it. It takes no stdin, listener or mode.
     */
    default SandboxStream start(Work command) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    /** Attaches to a background process, by its name or pid. The stream has the output from now on. */
    default SandboxStream attach(String process) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    /** Opens a TCP connection to a port on the sandbox's loopback. If nothing listens there, that is {@code not_found}. */
    default SandboxStream connect(int port) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    default SandboxFiles files() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has only read and write.");
    }

    /** An unguessable URL at which a browser reaches HTTP and WebSocket on a port inside. It is the same each time. */
    URI expose(int port);

    SandboxInfo info();

    /** Starts a sandbox that ends no later than this one. */
    Sandbox spawn(SandboxOptions options) throws InterruptedException;

    /** Takes the state once, for several children with these options. State is taken between calls, or is a conflict. */
    Fork fork(SandboxOptions options) throws InterruptedException;

    /** Copies paths of a child's /workspace to children/NAME here, in place of what was there, and gives that folder. */
    String collect(Sandbox child, List<String> paths) throws InterruptedException;

    /** Writes a file beside those that hold long output, and gives its path. */
    String writeOutput(String name, byte[] content) throws InterruptedException;

    /** Saves what a child would inherit as state. Without a name, it gets a number. */
    Checkpoint saveCheckpoint(Optional<String> name) throws InterruptedException;

    /** A failure leaves the sandbox as it was. Its id, rights and children never roll back. */
    void restoreCheckpoint(String name) throws InterruptedException;

    /**
     * Takes back what the last call that changed files did to them. Python's variables stay as they are, and processes
     * are stopped. It needs {@link Settings#withUndo}.
     */
    default void undo() throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox keeps no history of its files.");
    }

    /** Takes over a descendant's state, or one of its checkpoints, after saving its own as before-adopt. */
    void adopt(String descendant, Optional<String> checkpoint) throws InterruptedException;

    /** Oldest first. */
    List<Checkpoint> checkpoints();

    void deleteCheckpoint(String name);

    @Override
    void close();
}
