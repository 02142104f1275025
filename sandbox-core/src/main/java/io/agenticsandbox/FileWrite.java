package io.agenticsandbox;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where and how to write a file. Missing folders are made. Immutable. */
public final class FileWrite {
    private final String path;
    private final boolean append;
    private final @Nullable Integer mode;

    private FileWrite(String path, boolean append, @Nullable Integer mode) {
        this.path = path;
        this.append = append;
        this.mode = mode;
    }

    public static FileWrite to(String path) {
        return new FileWrite(path, false, null);
    }

    public FileWrite appending(boolean value) {
        return new FileWrite(path, value, mode);
    }

    /** Sets the file's permissions. By default, an existing file keeps its permissions. */
    public FileWrite withMode(int permissions) {
        return new FileWrite(path, append, permissions);
    }

    public String path() {
        return path;
    }

    public boolean isAppending() {
        return append;
    }

    public Optional<Integer> mode() {
        return Optional.ofNullable(mode);
    }
}
