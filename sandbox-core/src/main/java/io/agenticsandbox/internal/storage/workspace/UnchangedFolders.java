package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.internal.agent.files.Entry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The sandbox's folders whose files were as in the baseline when they were last compared. The agent gives each folder a version
 * that any change to an entry alters, and does not list a folder whose version is the same again.
 */
final class UnchangedFolders {
    /** The other entries are its folders, and the files that are ignored now and may not be later. */
    record Folder(String version, List<Entry> otherEntries) {}

    private final Map<String, Folder> folders = new HashMap<>();

    static String folderOf(String path) {
        return path.substring(0, Math.max(0, path.lastIndexOf('/')));
    }

    Optional<Folder> get(String folder) {
        return Optional.ofNullable(folders.get(folder));
    }

    void remember(Map<String, Folder> all) {
        folders.clear();
        folders.putAll(all);
    }

    /** The file differs from the baseline, or the baseline has changed there. */
    void forget(String file) {
        folders.remove(folderOf(file));
    }
}
