package io.agenticsandbox;

import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** File operations for programs. A path is absolute, or relative to the sandbox's working folder. */
public interface SandboxFiles {
    /** A link has the type of its target. */
    enum Type {
        FILE,
        FOLDER,
        OTHER
    }

    /**
     * One file or folder.
     *
     * @param path absolute
     * @param linkTarget for a link, the absolute path that it leads to
     * @param attributes its extended attributes in the namespace `user.`, without that prefix
     */
    record Info(
            String path,
            Type type,
            long size,
            int mode,
            String owner,
            String group,
            Instant modifiedAt,
            Optional<String> linkTarget,
            Map<String, String> attributes) {}

    /** A file that is moved gives RENAME under its old name, and CREATE under its new one. */
    enum ChangeType {
        CREATE,
        WRITE,
        ATTRIBUTES,
        RENAME,
        REMOVE
    }

    /** The path is relative to the watched folder. The file is as it is now, if it exists. */
    record Change(ChangeType type, String path, Optional<Info> file) {}

    /**
     * Returns a view that runs these operations as root, if the sandbox may use root.
     *
     * @param owner the owner of new files. Defaults to the sandbox's user. Any other user needs the capability root
     */
    SandboxFiles privileged(Optional<String> owner);

    Info stat(String path) throws InterruptedException;

    /** Lists a folder, sorted by name, with each subfolder's content right after it. Links are not followed. */
    List<Info> list(String path, int depth) throws InterruptedException;

    /** Creates a folder and any missing parents. Fails with {@code conflict} if the folder exists. */
    Info makeFolder(String path) throws InterruptedException;

    /** Moves a path. Creates the target's missing parent folders, and replaces an existing file at the target. */
    Info move(String path, String target) throws InterruptedException;

    /** Removes a file, or a folder recursively. A missing path is not an error. */
    void remove(String path) throws InterruptedException;

    void read(String path, OutputStream target) throws InterruptedException;

    /** Replaces the file, and its attributes, once all content has arrived. The size is 0 if it is unknown. */
    Info write(String path, InputStream content, long size, Map<String, String> attributes) throws InterruptedException;

    /** Starts recording changes in a folder, and returns the watcher's id. Restarting the sandbox ends the watcher. */
    String watch(String path, boolean recursive) throws InterruptedException;

    /** Returns the changes since the last call, waiting up to the timeout for the first change. */
    List<Change> changes(String watcher, Duration timeout) throws InterruptedException;

    void unwatch(String watcher) throws InterruptedException;
}
