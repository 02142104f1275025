package io.agenticsandbox;

import java.util.function.Consumer;

/** A text replacement in a file. The old text must occur exactly once, unless all matches are replaced. Immutable. */
public final class FileEdit implements Cloneable {
    private final String path;
    private final String oldText;
    private final String newText;
    private boolean replaceAll;

    private FileEdit(String path, String oldText, String newText) {
        this.path = path;
        this.oldText = oldText;
        this.newText = newText;
    }

    public static FileEdit of(String path, String oldText, String newText) {
        return new FileEdit(path, oldText, newText);
    }

    public String path() {
        return path;
    }

    public String oldText() {
        return oldText;
    }

    public String newText() {
        return newText;
    }

    public FileEdit withReplaceAll(boolean value) {
        return with(copy -> copy.replaceAll = value);
    }

    public boolean replaceAll() {
        return replaceAll;
    }

    private FileEdit with(Consumer<FileEdit> change) {
        return Copies.changed(super::clone, change);
    }
}
