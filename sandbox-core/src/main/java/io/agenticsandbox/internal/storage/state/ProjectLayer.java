package io.agenticsandbox.internal.storage.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import io.agenticsandbox.internal.storage.workspace.Project;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The user's project as a shared layer. New sandboxes mount the same one for as long as no file of the project changes. */
public final class ProjectLayer {
    private static final Logger LOG = LoggerFactory.getLogger(ProjectLayer.class);

    /**
     * The agent's file_changes.py and file_index.py have the same two numbers. A smaller project is copied faster than
     * a machine starts.
     */
    private static final long MIN_COST = 16 << 20;

    private static final int ENTRY_COST = 8192;
    private static final int BLOCK_BYTES = 4096;
    private static final int BUFFER_BYTES = 256 << 10;

    /** A second edit within one tick of a file system's clock gets the same ctime as the first. */
    private static final Duration MAX_TICK = Duration.ofSeconds(2);

    /** @param digest changes with any file, and is empty if a later change could go unseen */
    private record Version(String digest, boolean hasHardLinks) {}

    private final MachineProvider provider;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable ArchiveState current;
    private String currentDigest = "";

    public ProjectLayer(MachineProvider provider) {
        this.provider = provider;
    }

    /** Empty if this sandbox should get a plain copy. The caller releases the state. */
    public Optional<SavedState> share(Project project, Project.Survey survey, MachineConfig config)
            throws InterruptedException {
        Map<Entry, Path> sources = project.sourcesOf(survey);
        long bytes = sources.keySet().stream()
                .mapToLong(entry -> Math.ceilDiv(entry.size(), BLOCK_BYTES) * BLOCK_BYTES)
                .sum();
        MachineProvider.Place place = provider.placeOf(config);
        lock.lockInterruptibly();
        try {
            // Another image has its own files in HOME, which the layer would hide.
            if (bytes + (long) ENTRY_COST * sources.size() < MIN_COST
                    || bytes > config.diskBytes()
                    || !Image.isOwn(config.image())
                    || !place.runtime().mountsLayers(place.config())) {
                return Optional.empty();
            }
            Version version = versionOf(sources);
            if (version.hasHardLinks()) {
                return Optional.empty();
            }
            if (current == null || currentDigest.isEmpty() || !currentDigest.equals(version.digest())) {
                if (current != null) {
                    current.release();
                    current = null;
                }
                current = create(project, survey, bytes);
                currentDigest = version.digest();
            }
            return Optional.of(current.share());
        } catch (IOException e) {
            LOG.debug("The project gets no layer: {}", e.toString());
            return Optional.empty();
        } finally {
            lock.unlock();
        }
    }

    private ArchiveState create(Project project, Project.Survey survey, long bytes)
            throws IOException, InterruptedException {
        Path folder =
                Folders.createPrivate(provider.folder().stored(provider.folder().newName("state")));
        try {
            Path archive = folder.resolve(SavedFiles.ARCHIVE);
            Baseline baseline;
            try (OutputStream content = new BufferedOutputStream(Files.newOutputStream(archive), BUFFER_BYTES)) {
                baseline = project.pack(survey, content);
            }
            Files.createFile(folder.resolve(ArchiveState.CHANGES));
            SharedLayer.create(Ids.randomHex(12), archive, new FileChanges.Summary(bytes, false));
            return new ArchiveState(folder, List.of(), baseline);
        } catch (IOException | RuntimeException e) {
            Folders.delete(folder);
            throw e;
        }
    }

    /** No program can set a ctime, so it also shows an edit that keeps the size and the modification time. */
    private static Version versionOf(Map<Entry, Path> sources) throws IOException {
        Instant settled = Instant.now().minus(MAX_TICK);
        MessageDigest digest = Ids.sha256();
        Set<Object> inodes = new HashSet<>();
        boolean isSettled = true;
        boolean hasHardLinks = false;
        for (Map.Entry<Entry, Path> source : sources.entrySet()) {
            digest.update((source.getKey() + "\0").getBytes(UTF_8));
            if (source.getKey().kind() == Entry.Kind.FILE) {
                Map<String, Object> facts =
                        Files.readAttributes(source.getValue(), "unix:ctime,fileKey", NOFOLLOW_LINKS);
                FileTime changed = (FileTime) requireNonNull(facts.get("ctime"));
                digest.update((changed.to(TimeUnit.NANOSECONDS) + " " + facts.get("fileKey")).getBytes(UTF_8));
                isSettled &= changed.toInstant().isBefore(settled);
                hasHardLinks |= !inodes.add(facts.get("fileKey"));
            }
        }
        return new Version(isSettled ? HexFormat.of().formatHex(digest.digest()) : "", hasHardLinks);
    }
}
