package io.agenticsandbox.internal.runtime;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.os.SyncedFiles;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A full copy of /workspace and HOME that never changes. Saved states and disks refer to it, and hold only their
 * differences from it.
 *
 * <p>Each of those folders names the layer in a file, and has an entry in the layer's folder of references. An entry
 * counts for as long as its folder exists, so a crash leaves no wrong count. Removing the empty folder of references is
 * atomic, which lets several servers share a layer without a lock.
 */
public record SharedLayer(Path folder) {
    private static final String LAYERS = "layers";
    private static final String POINTER = "layer";
    private static final String REFERENCES = "references";
    private static final String SUMMARY = "summary.json";

    /** Moves an archive out of a stored folder into a new layer, which that folder then refers to. */
    public static void create(String id, Path archive, FileChanges.Summary summary) throws IOException {
        Path owner = requireNonNull(archive.getParent());
        // Built in the owner's folder, because a sweep deletes a layer that has no reference yet.
        SharedLayer partial = new SharedLayer(owner.resolve(id));
        Folders.createPrivate(partial.folder.resolve(REFERENCES));
        Files.move(archive, partial.archive());
        Files.write(
                partial.folder.resolve(SUMMARY),
                Json.bytes(new JsonObject()
                        .put("size", summary.sizeBytes())
                        .put("has_hard_links", summary.hasHardLinks())));
        partial.addReference(owner);
        Files.move(partial.folder, Folders.createPrivate(layersOf(owner)).resolve(id));
    }

    /** The layer that a stored disk or state refers to. */
    public static Optional<SharedLayer> of(Path stored) throws IOException {
        Path pointer = stored.resolve(POINTER);
        // The pointer is empty if a full disk cut its writing short.
        return Optional.of(Files.isRegularFile(pointer) ? Files.readString(pointer) : "")
                .filter(id -> !id.isEmpty())
                .map(id -> new SharedLayer(layersOf(stored).resolve(id)));
    }

    /** Deletes a stored disk or state, and its layer if nothing else refers to that. */
    public static void deleteStored(Path stored) throws IOException, InterruptedException {
        Optional<SharedLayer> layer = of(stored);
        Folders.delete(stored);
        if (layer.isPresent()) {
            layer.get().deleteIfUnused();
        }
    }

    /** Deletes the layers that nothing refers to. */
    public static void sweep(Path stateDir) throws IOException, InterruptedException {
        for (Path folder : Folders.list(stateDir.resolve(LAYERS))) {
            new SharedLayer(folder).deleteIfUnused();
        }
    }

    public String id() {
        return String.valueOf(folder.getFileName());
    }

    public Path archive() {
        return folder.resolve(SavedFiles.ARCHIVE);
    }

    public FileChanges.Summary summary() throws IOException {
        return FileChanges.Summary.of(JsonObject.of(Json.parse(Files.readAllBytes(folder.resolve(SUMMARY)))));
    }

    /** Whether the layer can be mounted. An overlay would split a lower layer's hard link at the first write. */
    public boolean isMountable(long diskBytes) throws IOException {
        FileChanges.Summary summary = summary();
        return !summary.hasHardLinks() && summary.sizeBytes() <= diskBytes;
    }

    /** The stored folder must exist, and another reference must keep the layer alive meanwhile. */
    public void addReference(Path stored) throws IOException {
        Files.createFile(folder.resolve(REFERENCES).resolve(String.valueOf(stored.getFileName())));
        Files.writeString(stored.resolve(POINTER), id());
    }

    /** Returns when the archive and the references would survive a crash of the host. */
    public void sync() throws IOException {
        Path layers = requireNonNull(folder.getParent());
        for (Path path : List.of(
                archive(),
                folder.resolve(SUMMARY),
                folder.resolve(REFERENCES),
                folder,
                layers,
                requireNonNull(layers.getParent()))) {
            SyncedFiles.sync(path);
        }
    }

    private void deleteIfUnused() throws IOException, InterruptedException {
        Path stateDir = requireNonNull(requireNonNull(folder.getParent()).getParent());
        try (DirectoryStream<Path> references = Files.newDirectoryStream(folder.resolve(REFERENCES))) {
            for (Path reference : references) {
                if (!Files.notExists(ServerFolder.stored(stateDir, String.valueOf(reference.getFileName())))) {
                    return;
                }
                Files.deleteIfExists(reference);
            }
            Files.delete(folder.resolve(REFERENCES));
        } catch (DirectoryNotEmptyException referredToMeanwhile) {
            return;
        } catch (NoSuchFileException partlyDeleted) {
            // The rest is deleted below.
        }
        Folders.delete(folder);
    }

    private static Path layersOf(Path stored) {
        return requireNonNull(stored.getParent()).resolveSibling(LAYERS);
    }
}
