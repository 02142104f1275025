package io.agenticsandbox.internal.storage.workspace;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.os.JsonRecords;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * The state of each project file when the host and a sandbox's copy were last in sync. Immutable, so a sandbox, its
 * checkpoints and its children share one until a pull or an apply makes a new one.
 */
public final class Baseline {
    @JsonFormat(shape = JsonFormat.Shape.ARRAY)
    @JsonPropertyOrder({"path", "kind", "mode", "size", "time", "target", "checksum"})
    private record StoredFile(
            String path, Entry.Kind kind, int mode, long size, long time, String target, int checksum) {}

    private final String id;
    private final String root;
    private final Map<String, Checkout.Base> files;
    private final Set<String> folders;

    /** Not stored. They only speed up the first comparison. */
    private final Map<String, UnchangedFolders.Folder> unchangedFolders;

    Baseline(String id, String root, Map<String, Checkout.Base> files) {
        this(id, root, files, Map.of());
    }

    Baseline(
            String id,
            String root,
            Map<String, Checkout.Base> files,
            Map<String, UnchangedFolders.Folder> unchangedFolders) {
        this.unchangedFolders = unchangedFolders;
        this.id = id;
        this.root = root;
        // Map.copyOf probes linearly, which is very slow for similar paths.
        this.files = Collections.unmodifiableMap(new HashMap<>(files));
        this.folders = Checkout.foldersAbove(files.keySet());
    }

    /** The files are in the format of {@link #filesAsJson}. */
    public static Baseline parse(String id, String root, String json) {
        Map<String, Checkout.Base> files = new HashMap<>();
        for (StoredFile file : JsonRecords.readStored(json, StoredFile[].class)) {
            Entry entry = new Entry(file.path(), file.kind(), file.mode(), file.size(), file.time(), file.target());
            files.put(file.path(), new Checkout.Base(entry, file.checksum()));
        }
        return new Baseline(id, root, files);
    }

    public String id() {
        return id;
    }

    /** The project's folder on the host. */
    public String root() {
        return root;
    }

    public String filesAsJson() {
        return JsonRecords.write(files.values().stream()
                .map(file -> new StoredFile(
                        file.host().path(),
                        file.host().kind(),
                        file.host().mode(),
                        file.host().size(),
                        file.host().time(),
                        file.host().target(),
                        file.checksum()))
                .toList());
    }

    Map<String, Checkout.Base> files() {
        return files;
    }

    boolean hasFileOrFolder(String path) {
        return files.containsKey(path) || folders.contains(path);
    }

    Map<String, UnchangedFolders.Folder> unchangedFolders() {
        return unchangedFolders;
    }
}
