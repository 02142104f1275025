package io.agenticsandbox;

import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A handle on a running sandbox. Closing the handle releases the sandbox, and destroys it only if it is ephemeral. */
public interface Sandbox extends AutoCloseable {
    String id();

    Optional<String> name();

    /** Returns whether the sandbox was created when this handle was acquired. */
    boolean created();

    /** Returns the messages for the caller since the sandbox was acquired, such as a limit hit or state lost. */
    List<String> notices();

    RunResult run(Work work) throws InterruptedException;

    FilePage read(FileRead request) throws InterruptedException;

    WrittenFile write(FileWrite request, byte[] content) throws InterruptedException;

    /**
     * Writes a file from a stream. Pass the size, so that a file too large to fit is refused at once, or 0 if unknown.
     */
    WrittenFile upload(FileWrite request, InputStream content, long size) throws InterruptedException;

    /** Extracts a tar archive into a folder, and returns the folder's absolute path. A failure changes nothing. */
    String unpack(String folder, InputStream archive) throws InterruptedException;

    /** Replaces text in a file, and returns the number of replacements. A failure changes nothing. */
    int edit(FileEdit request) throws InterruptedException;

    /** Copies a file, or a folder's content, from a folder that the operator made readable. */
    WrittenFile copyFromHost(Path source, FileWrite request) throws InterruptedException;

    /** Writes a file's bytes, or a folder as a tar archive, to the target. Returns true for a folder. */
    boolean download(String path, OutputStream target, long maxBytes) throws InterruptedException;

    /**
     * Downloads a file or folder with no size limit, and first tells the target whether it is a folder. The archive
     * holds only the folder's content, as {@link #unpack} expects.
     */
    void download(String path, Function<Boolean, OutputStream> target) throws InterruptedException;

    /**
     * Like {@link #download(String, Function)}, but skips a folder's unreadable files. {@link #notices} reports that
     * before the target function is called.
     */
    default void downloadReadable(String path, Function<Boolean, OutputStream> target) throws InterruptedException {
        download(path, target);
    }

    /** Saves a file, or a folder as a tar archive, to the user's output folder. Never overwrites a file there. */
    Path save(String path) throws InterruptedException;

    List<ProcessInfo> processes() throws InterruptedException;

    RunResult process(ProcessRequest request) throws InterruptedException;

    /**
     * Returns the changes in the sandbox's copy of the workspace, or for a child, the differences from its parent. A
     * non-empty list of paths limits the comparison.
     */
    Changes diff(List<String> paths) throws InterruptedException;

    /** Copies the host's changes into the sandbox, except those that conflict. */
    Changes pull(List<String> paths) throws InterruptedException;

    /** Writes the changes to the host's workspace, all or none. */
    Changes apply(List<String> paths) throws InterruptedException;

    /** Writes the permitted changes to the host's workspace, and lists the rest. */
    default PartialApply applyPartly(List<String> paths) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox applies all changes or none.");
    }

    /**
     * Copies the commits of the checked-out branch to the host, as a new branch under sandbox/.
     *
     * @param submodule the submodule's path, or empty for the project's own repository
     */
    default Branch branch(Optional<String> submodule) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no repository of the user's.");
    }

    /** Runs an interactive shell, and returns its exit code. */
    int shell(Terminal terminal) throws InterruptedException;

    /**
     * Starts a command as a background process, attached to its input and output from the start. The command times out
     * only if a timeout was set explicitly. Stdin, a listener and a mode are not supported.
     */
    default SandboxStream start(Work command) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    /** Attaches to a background process, by its name or pid. The stream has the output from now on. */
    default SandboxStream attach(String process) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    /** Opens a TCP connection to a port on the sandbox's loopback. Fails with {@code not_found} if nothing listens. */
    default SandboxStream connect(int port) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has no streams.");
    }

    default SandboxFiles files() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox has only read and write.");
    }

    /** Returns an unguessable URL for HTTP and WebSocket on a sandbox port. Repeated calls return the same URL. */
    URI expose(int port);

    SandboxInfo info();

    /** Starts a child sandbox, which ends no later than this sandbox. */
    Sandbox spawn(SandboxOptions options) throws InterruptedException;

    /**
     * Saves the state once, to start several children with these options. State is saved only between calls; otherwise
     * this fails with {@code conflict}.
     */
    Fork fork(SandboxOptions options) throws InterruptedException;

    /**
     * Copies paths from a child's /workspace to children/NAME in this sandbox, replacing the previous content, and
     * returns that folder.
     */
    String collect(Sandbox child, List<String> paths) throws InterruptedException;

    /** Writes a file to the folder that holds long output, and returns its path. */
    String writeOutput(String name, byte[] content) throws InterruptedException;

    /** Saves the state that a child would inherit as a checkpoint. An unnamed checkpoint gets a number. */
    Checkpoint saveCheckpoint(Optional<String> name) throws InterruptedException;

    /** Restores a checkpoint. A failure leaves the sandbox unchanged. Its id, rights and children never roll back. */
    void restoreCheckpoint(String name) throws InterruptedException;

    /**
     * Reverts the file changes of the last call that changed files. Keeps Python's variables, and stops processes.
     * Requires {@link Settings#withUndo}.
     */
    default void undo() throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox keeps no history of its files.");
    }

    /**
     * Replaces this sandbox's state with a descendant's state or checkpoint. The previous state is first saved as the
     * checkpoint before-adopt.
     */
    void adopt(String descendant, Optional<String> checkpoint) throws InterruptedException;

    /** Lists the checkpoints, oldest first. */
    List<Checkpoint> checkpoints();

    void deleteCheckpoint(String name);

    @Override
    void close();
}
