package io.agenticsandbox.internal.storage.workspace;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.SyncedFiles;
import io.agenticsandbox.internal.storage.workspace.ApplyPlan.Action;
import io.agenticsandbox.internal.storage.workspace.ApplyPlan.Step;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Holds one apply's new files and the backups of the old ones, and swaps them with the project's files. It is inside
 * the project, so that each swap is one rename. A step has begun once its new file has left, or its backup has arrived.
 */
final class StagingFolder {
    private static final String PREFIX = ".agentic-sandbox-";
    private static final Pattern NAME = Pattern.compile(Pattern.quote(PREFIX) + "[0-9a-f]{8}");

    /** Whether a file of the host's is still as the sandbox got it. */
    interface Unchanged {
        boolean test(Entry onHost) throws IOException;
    }

    /** Runs before each write. Tests inject failures with it. */
    interface WriteHook {
        void beforeWrite() throws IOException;
    }

    private final Path root;
    private final Path folder;
    private final WriteHook hook;

    StagingFolder(Path root, String id, WriteHook hook) {
        this.root = root;
        this.folder = root.resolve(PREFIX + id);
        this.hook = hook;
    }

    /** Whether the last part of a path is any server's staging folder or temporary copy. */
    static boolean isTemporary(String path) {
        return NAME.matcher(path)
                .region(path.lastIndexOf('/') + 1, path.length())
                .matches();
    }

    Path path() {
        return folder;
    }

    void create() throws IOException {
        hook.beforeWrite();
        Files.writeString(Folders.createPrivate(folder).resolve(".gitignore"), "*\n");
    }

    Path newFile(int index) {
        return folder.resolve("new-" + index);
    }

    private Path oldFile(int index) {
        return folder.resolve("old-" + index);
    }

    /** Flushes the new files, which must all be there, and returns a step for each change. */
    List<Step> seal(List<Difference> changes) throws IOException {
        List<Step> steps = new ArrayList<>();
        for (Difference change : changes) {
            if (change.after() == null) {
                steps.add(new Step(Action.DELETE, change.path(), ""));
            } else {
                Path file = newFile(steps.size());
                SyncedFiles.sync(file);
                steps.add(new Step(change.before() == null ? Action.ADD : Action.REPLACE, change.path(), digest(file)));
            }
        }
        SyncedFiles.sync(folder);
        SyncedFiles.sync(root);
        return steps;
    }

    ApplyPlan plan(List<Step> steps) throws IOException {
        Map<String, Integer> modes = new HashMap<>();
        for (Step step : steps) {
            for (String above : step.folders()) {
                if (!modes.containsKey(above) && isFolder(above)) {
                    modes.put(above, mode(root.resolve(above)));
                }
            }
        }
        return new ApplyPlan(steps, modes);
    }

    /** Deletions come first, because a new file or folder may take the name of a deleted one. */
    void swapIn(ApplyPlan plan, Unchanged unchanged) throws IOException {
        Set<String> stillNeeded = new HashSet<>();
        plan.steps().stream()
                .filter(step -> step.action() != Action.DELETE)
                .forEach(step -> stillNeeded.addAll(step.folders()));
        for (boolean deletions : List.of(true, false)) {
            for (int index = 0; index < plan.steps().size(); index++) {
                Step step = plan.steps().get(index);
                if ((step.action() == Action.DELETE) != deletions) {
                    continue;
                }
                try {
                    carryOut(step, index, unchanged);
                    if (deletions) {
                        removeEmptyFolders(step, stillNeeded);
                    }
                } catch (IOException e) {
                    throw new StepFailedException(step.path(), e);
                }
            }
        }
        syncFolders(plan);
    }

    private void carryOut(Step step, int index, Unchanged unchanged) throws IOException {
        Path target = root.resolve(step.path());
        if (!createFolders(step, Map.of())) {
            throw new IOException("a folder above it is a link or a file there");
        }
        if (step.action() == Action.ADD) {
            // This also finds a file whose name differs only in letter case.
            if (Files.exists(target, NOFOLLOW_LINKS)) {
                throw new IOException("something else has that name");
            }
        } else {
            Optional<Entry> now = HostTree.stat(root, step.path());
            if (now.isEmpty() || !unchanged.test(now.get())) {
                throw new IOException("the user has changed it");
            }
            hook.beforeWrite();
            if (step.action() == Action.DELETE) {
                Files.move(target, oldFile(index));
                return;
            }
            backUp(target, oldFile(index));
        }
        rename(newFile(index), target);
    }

    /**
     * Undoes the steps that were done, and can be repeated after a failure. Returns the paths that it left alone
     * because someone has changed them since.
     */
    List<String> swapOut(ApplyPlan plan) throws IOException {
        List<String> changedSince = new ArrayList<>();
        if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) {
            return changedSince;
        }
        for (boolean deletions : List.of(false, true)) {
            for (int index = plan.steps().size() - 1; index >= 0; index--) {
                Step step = plan.steps().get(index);
                if ((step.action() == Action.DELETE) != deletions) {
                    continue;
                }
                if (!(deletions ? undoDeletion(step, index, plan) : undoWrite(step, index))) {
                    changedSince.add(step.path());
                }
                if (step.action() == Action.ADD) {
                    removeEmptyFolders(step, plan.folderModes().keySet());
                }
            }
        }
        syncFolders(plan);
        return changedSince;
    }

    private boolean undoWrite(Step step, int index) throws IOException {
        Path target = root.resolve(step.path());
        if (Files.exists(newFile(index), NOFOLLOW_LINKS)
                || (step.action() == Action.REPLACE && !Files.exists(oldFile(index), NOFOLLOW_LINKS))) {
            return true;
        }
        if (!step.folders().stream().allMatch(this::isFolder)) {
            return false;
        }
        Files.deleteIfExists(copyBeside(target));
        if (!Files.isRegularFile(target, NOFOLLOW_LINKS) || !digest(target).equals(step.digest())) {
            return false;
        }
        if (step.action() == Action.REPLACE) {
            rename(oldFile(index), target);
        } else {
            hook.beforeWrite();
            Files.move(target, newFile(index));
        }
        return true;
    }

    private boolean undoDeletion(Step step, int index, ApplyPlan plan) throws IOException {
        Path target = root.resolve(step.path());
        if (!Files.exists(oldFile(index), NOFOLLOW_LINKS)) {
            return true;
        }
        if (!createFolders(step, plan.folderModes())) {
            return false;
        }
        Files.deleteIfExists(copyBeside(target));
        if (Files.exists(target, NOFOLLOW_LINKS)) {
            return false;
        }
        rename(oldFile(index), target);
        return true;
    }

    /** A hard link keeps the file's owner and attributes, but not every file system has them. */
    private static void backUp(Path file, Path backup) throws IOException {
        if (Files.isSymbolicLink(file)) {
            copy(file, backup);
            return;
        }
        try {
            Files.createLink(backup, file);
        } catch (FileSystemException | UnsupportedOperationException noHardLink) {
            copy(file, backup);
        }
    }

    private void rename(Path staged, Path target) throws IOException {
        hook.beforeWrite();
        try {
            Files.move(staged, target, ATOMIC_MOVE);
        } catch (AtomicMoveNotSupportedException onAnotherMount) {
            boolean isNew = String.valueOf(staged.getFileName()).startsWith("new-");
            // A new file leaves first, to mark its step as begun. A backup stays until it has been restored.
            Path source = isNew ? Files.move(staged, folder.resolve("copying"), REPLACE_EXISTING) : staged;
            copy(source, copyBeside(target));
            Files.move(copyBeside(target), target, ATOMIC_MOVE);
            Files.delete(source);
        }
    }

    private Path copyBeside(Path target) {
        return target.resolveSibling(root.equals(target.getParent()) ? folder.resolve("copy") : folder.getFileName());
    }

    private static void copy(Path from, Path to) throws IOException {
        Files.copy(from, to, NOFOLLOW_LINKS, COPY_ATTRIBUTES, REPLACE_EXISTING);
        if (!Files.isSymbolicLink(to)) {
            SyncedFiles.sync(to);
        }
    }

    /** Creates the missing folders above a path. False if one of them is a link or a file. */
    private boolean createFolders(Step step, Map<String, Integer> modes) throws IOException {
        for (String above : step.folders()) {
            Path path = root.resolve(above);
            if (!Files.exists(path, NOFOLLOW_LINKS)) {
                hook.beforeWrite();
                Files.createDirectory(path);
                Integer mode = modes.get(above);
                if (mode != null) {
                    Files.setAttribute(path, "unix:mode", mode);
                }
            } else if (!isFolder(above)) {
                return false;
            }
        }
        return true;
    }

    private void removeEmptyFolders(Step step, Set<String> kept) throws IOException {
        for (String above :
                step.folders().stream().takeWhile(this::isFolder).toList().reversed()) {
            if (kept.contains(above) || !isEmpty(root.resolve(above))) {
                return;
            }
            hook.beforeWrite();
            Files.delete(root.resolve(above));
        }
    }

    private void syncFolders(ApplyPlan plan) throws IOException {
        Set<String> folders = new HashSet<>(Set.of(""));
        plan.steps().forEach(step -> folders.addAll(step.folders()));
        for (String above : folders) {
            if (isFolder(above) && Files.isReadable(root.resolve(above))) {
                SyncedFiles.sync(root.resolve(above));
            }
        }
    }

    private boolean isFolder(String path) {
        return Files.isDirectory(root.resolve(path), NOFOLLOW_LINKS);
    }

    private static boolean isEmpty(Path path) throws IOException {
        try (var entries = Files.newDirectoryStream(path)) {
            return !entries.iterator().hasNext();
        }
    }

    private static int mode(Path path) throws IOException {
        return (int) Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS) & 07777;
    }

    private static String digest(Path file) throws IOException {
        try (DigestInputStream content =
                new DigestInputStream(Files.newInputStream(file, NOFOLLOW_LINKS), Ids.sha256())) {
            content.transferTo(OutputStream.nullOutputStream());
            return Integer.toOctalString(mode(file)) + " "
                    + HexFormat.of().formatHex(content.getMessageDigest().digest());
        }
    }

    /** Names the path that could not be written. */
    static final class StepFailedException extends IOException {
        private static final long serialVersionUID = 1;

        private final String path;

        StepFailedException(String path, IOException cause) {
            super(cause.getMessage(), cause);
            this.path = path;
        }

        String path() {
            return path;
        }
    }
}
