package io.agenticsandbox.internal.storage.state;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Saves one sandbox's states. It keeps the layer and the system's changes of the last, so that the next can reuse them. */
public final class ArchiveWriter {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveWriter.class);

    /** What a state holds. */
    public enum Content {
        FILES,
        FILES_AND_VARIABLES,
        /** The files in an archive of the state's own, which needs no layer. */
        STANDALONE_FILES
    }

    /** A running sandbox. What is at its mount points is left out of the state. */
    public record Source(
            Agent agent,
            MachineConfig config,
            Collection<String> mountPoints,
            @Nullable Baseline baseline) {}

    private interface Filler {
        void fill(ArchiveState state) throws IOException, InterruptedException;
    }

    private final MachineProvider provider;

    /** The agent has one index, so saves take turns. */
    private final ReentrantLock lock = new ReentrantLock();

    /** Holds only the reusable parts of the last state. */
    private @Nullable ArchiveState reusable;

    private String systemVersion = "";

    public ArchiveWriter(MachineProvider provider) {
        this.provider = provider;
    }

    /** The caller releases the state. */
    public ArchiveState save(Source source, Content content) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            return create(source.baseline(), state -> {
                if (content == Content.FILES_AND_VARIABLES) {
                    saveVariables(source, state);
                }
                if (content == Content.STANDALONE_FILES
                        || !source.config().volumes().isEmpty()) {
                    saveArchive(source, state);
                } else if (!saveChanges(source, state)) {
                    saveAsNewLayer(source, state);
                }
                String version = saveSystem(source, state);
                if (content != Content.STANDALONE_FILES) {
                    keepReusable(state.folder(), version);
                }
            });
        } finally {
            lock.unlock();
        }
    }

    /** A new state with an earlier state's files and the sandbox's present variables. The caller releases it. */
    public ArchiveState withVariables(ArchiveState earlier, Source source) throws InterruptedException {
        return create(earlier.baseline(), state -> {
            state.losses().addAll(earlier.losses());
            link(
                    earlier.folder(),
                    state.folder(),
                    List.of(SavedFiles.ARCHIVE, ArchiveState.CHANGES, SavedFiles.SYSTEM));
            saveVariables(source, state);
        });
    }

    /** Records the stored state or disk that the sandbox started from, so that the next save can reuse its layer. */
    public void startedFrom(String storage) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            keepReusable(provider.folder().stored(storage), "");
        } finally {
            lock.unlock();
        }
    }

    /** For a machine that has ended. */
    public void clear() {
        lock.lock();
        try {
            replaceReusable(null, "");
        } finally {
            lock.unlock();
        }
    }

    private ArchiveState create(@Nullable Baseline baseline, Filler filler) throws InterruptedException {
        ServerFolder server = provider.folder();
        ArchiveState state = new ArchiveState(server.stored(server.newName("state")), List.of(), baseline);
        try {
            Folders.createPrivate(state.folder());
            filler.fill(state);
            return state;
        } catch (IOException e) {
            state.release();
            throw new SandboxException(
                    QUOTA_EXCEEDED,
                    "The server could not store the state (" + e.getMessage() + "). Ask the operator to make room.",
                    e);
        } catch (InterruptedException | RuntimeException e) {
            state.release();
            throw e;
        }
    }

    /** Variables often name files in /tmp, so those are saved with them. */
    private static void saveVariables(Source source, ArchiveState state) throws IOException, InterruptedException {
        Variables.Saved saved = Variables.save(source.agent(), state.losses()::add);
        try {
            if (saved.hasFile()) {
                try (OutputStream file = Files.newOutputStream(state.folder().resolve(ArchiveState.VARIABLES))) {
                    new GuestFiles(source.agent())
                            .download(Variables.PATH, file, source.config().diskBytes());
                }
                Files.write(state.folder().resolve(ArchiveState.MODULES), saved.modules());
            }
            if (saved.hasTemporaryFiles()) {
                List<String> except = new ArrayList<>(source.mountPoints());
                except.addAll(List.of(Variables.PATH, GuestLayout.OUTPUT_FOLDER));
                store(source, List.of(GuestLayout.TMP), except, state, ArchiveState.TEMPORARY_FILES);
            }
        } finally {
            source.agent().call(Agent.request("remove_file").put("path", Variables.PATH));
        }
    }

    private boolean saveChanges(Source source, ArchiveState state) throws IOException, InterruptedException {
        Optional<SharedLayer> layer = reusable == null ? Optional.empty() : SharedLayer.of(reusable.folder());
        if (layer.isEmpty() || !saveChangesSince(layer.get().id(), false, source, state)) {
            return false;
        }
        layer.get().addReference(state.folder());
        return true;
    }

    /** The archive stays the state's own if the agent will not be able to tell what has changed since. */
    private static void saveAsNewLayer(Source source, ArchiveState state) throws IOException, InterruptedException {
        String id = Ids.randomHex(12);
        Optional<FileChanges.Summary> summary = FileChanges.index(source.agent(), id);
        if (saveArchive(source, state) && summary.isPresent() && saveChangesSince(id, true, source, state)) {
            SharedLayer.create(id, state.folder().resolve(SavedFiles.ARCHIVE), summary.get());
        }
    }

    private static boolean saveChangesSince(String layer, boolean isFirst, Source source, ArchiveState state)
            throws IOException, InterruptedException {
        return FileChanges.save(
                source.agent(),
                layer,
                isFirst,
                state.folder().resolve(ArchiveState.CHANGES),
                source.config().diskBytes());
    }

    private static boolean saveArchive(Source source, ArchiveState state) throws IOException, InterruptedException {
        return store(source, SavedFiles.FOLDERS, source.mountPoints(), state, SavedFiles.ARCHIVE);
    }

    /** Returns whether every file was copied whole. */
    private static boolean store(
            Source source, List<String> folders, Collection<String> except, ArchiveState state, String name)
            throws IOException, InterruptedException {
        MachineConfig config = source.config();
        long volumeBytes =
                config.volumes().stream().mapToLong(Attachment::sizeBytes).sum();
        // Headers make an archive of small files larger than they are on the disk.
        String complaint = Archives.store(
                source.agent(),
                relative(folders),
                relative(except),
                state.folder().resolve(name),
                2 * (config.diskBytes() + volumeBytes));
        if (!complaint.isEmpty()) {
            state.losses().add("Some files were not copied whole: " + complaint);
        }
        return complaint.isEmpty();
    }

    private String saveSystem(Source source, ArchiveState state) throws IOException, InterruptedException {
        Path file = state.folder().resolve(SavedFiles.SYSTEM);
        String version = SavedFiles.saveSystem(
                source.agent(), file, systemVersion, 2 * source.config().diskBytes(), state.losses()::add);
        if (reusable != null && !version.isEmpty() && version.equals(systemVersion) && !Files.exists(file)) {
            Files.createLink(file, reusable.folder().resolve(SavedFiles.SYSTEM));
        }
        return version;
    }

    /** A failure only makes the next save a full one. */
    private void keepReusable(Path stored, String version) throws InterruptedException {
        boolean keepsSystem = !version.isEmpty() && Files.exists(stored.resolve(SavedFiles.SYSTEM));
        try {
            if (keepsSystem || SharedLayer.of(stored).isPresent()) {
                List<String> names = keepsSystem ? List.of(SavedFiles.SYSTEM) : List.of();
                replaceReusable(create(null, kept -> link(stored, kept.folder(), names)), keepsSystem ? version : "");
                return;
            }
        } catch (IOException | SandboxException e) {
            LOG.debug("A state's layer could not be kept: {}", e.toString());
        }
        replaceReusable(null, "");
    }

    private void replaceReusable(@Nullable ArchiveState next, String version) {
        if (reusable != null) {
            reusable.release();
        }
        reusable = next;
        systemVersion = version;
    }

    /** Gives a new state another's layer, and those of these files that the other has. */
    private static void link(Path from, Path to, List<String> names) throws IOException {
        Optional<SharedLayer> layer = SharedLayer.of(from);
        if (layer.isPresent()) {
            layer.get().addReference(to);
        }
        for (String name : names) {
            if (Files.exists(from.resolve(name))) {
                Files.createLink(to.resolve(name), from.resolve(name));
            }
        }
    }

    private static List<String> relative(Collection<String> paths) {
        return paths.stream().map(path -> path.substring(1)).toList();
    }
}
