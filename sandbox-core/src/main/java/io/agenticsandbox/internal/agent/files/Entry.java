package io.agenticsandbox.internal.agent.files;

/**
 * A file, folder or link, on either side.
 *
 * @param path relative to its tree's root, with slashes
 * @param time of its last change, in nanoseconds
 * @param target of a link, and otherwise empty
 */
public record Entry(String path, Kind kind, int mode, long size, long time, String target) {
    /** Sockets, pipes and devices are never copied. */
    public enum Kind {
        FILE,
        FOLDER,
        LINK
    }

    public boolean isExecutable() {
        return kind == Kind.FILE && (mode & 0100) != 0;
    }

    /** False if the entries certainly differ. Otherwise the caller must compare their times or contents. */
    public boolean resembles(Entry other) {
        return kind == other.kind
                && target.equals(other.target)
                && isExecutable() == other.isExecutable()
                && (kind != Kind.FILE || size == other.size);
    }

    public Entry at(String otherPath) {
        return new Entry(otherPath, kind, mode, size, time, target);
    }

    public static String join(String folder, String name) {
        return folder.isEmpty() ? name : folder + "/" + name;
    }
}
