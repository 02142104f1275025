package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes a sandbox's changes into the user's folder: inside it alone, all or nothing, and through no link. */
final class ChangeApplier {
    // One at a time, so that two sandboxes cannot both find a file unchanged.
    private static final ReentrantLock WRITING = new ReentrantLock();

    /** Whether a file of the host's is still as the sandbox got it. */
    interface Unchanged {
        boolean test(Entry onHost) throws IOException;
    }

    private interface Undo {
        void run() throws IOException;
    }

    private final Project project;
    private final Path root;
    private final GuestTree guest;
    private final Deque<Undo> undo = new ArrayDeque<>();

    ChangeApplier(Project project, GuestTree guest) {
        this.project = project;
        this.root = project.root();
        this.guest = guest;
    }

    /** Editors, git and MCP clients run what they find in dot-paths. */
    void requireHarmless(String path) {
        String beyondListed = project.access().applyDotPaths().stream()
                .map(listed -> listed.replaceFirst("/+$", ""))
                .filter(listed -> path.equals(listed) || path.startsWith(listed + "/"))
                .map(listed -> path.substring(listed.length()))
                .min(Comparator.comparingInt(String::length))
                .orElse(path);
        // Some file systems pass over invisible characters, or take a backslash for a slash.
        if (Pattern.compile("(^|[/\\\\])\\p{Cf}*\\.").matcher(beyondListed).find()) {
            throw new SandboxException(
                    DENIED,
                    quote(path) + " is a dot-path, which could run code on the user's machine. Nothing was written."
                            + " Pass `paths` without it, or ask the user to list it with --allow-apply-path.");
        }
    }

    void carryOut(List<Difference> changes, Unchanged unchanged) throws IOException, InterruptedException {
        long bytes = 0;
        for (Difference change : changes) {
            requireHarmless(change.path());
            requireSpellable(change.path());
            if (change.after() != null && change.after().kind() == Entry.Kind.LINK) {
                throw new SandboxException(
                        DENIED,
                        quote(change.path())
                                + " is a link, and none is made on the user's machine. Nothing was written. Pass `paths` without it.");
            }
            bytes += change.after() == null
                    ? 0
                    : Math.min(change.after().size(), Long.MAX_VALUE / HostTree.MAX_ENTRIES / 100);
        }
        requireNoRepository(changes);
        if (bytes > project.access().maxWorkspaceBytes()) {
            throw new SandboxException(
                    TOO_LARGE, "The changes are larger than --max-workspace. Nothing was written. Pass `paths`.");
        }
        WRITING.lockInterruptibly();
        try {
            // Inside the folder, so that every later step is a rename.
            Path staging = Folders.createPrivate(root.resolve(".agentic-sandbox-" + Ids.randomHex(4)));
            try {
                stage(changes, staging);
                commit(changes, unchanged, staging);
            } finally {
                if (undo.isEmpty()) {
                    Threads.finish(() -> Folders.delete(staging));
                }
            }
        } finally {
            WRITING.unlock();
        }
    }

    private void requireSpellable(String path) {
        try {
            Path unused = root.resolve(path);
        } catch (InvalidPathException e) {
            throw new SandboxException(
                    DENIED,
                    quote(path) + " is no valid name on the user's machine. Nothing was written. Rename it.",
                    e);
        }
    }

    /** git takes any folder with these entries for a repository, and runs what its configuration names. */
    private void requireNoRepository(List<Difference> changes) {
        Set<String> written = new HashSet<>();
        Set<String> folders = new HashSet<>();
        for (Difference change : changes) {
            for (Path path = Path.of(change.path()); change.after() != null && path != null; path = path.getParent()) {
                written.add(path.toString().toLowerCase(Locale.ROOT));
                folders.add(Objects.toString(path.getParent(), ""));
            }
        }
        for (String folder : folders) {
            Predicate<String> has =
                    name -> written.contains(Entry.join(folder, name).toLowerCase(Locale.ROOT))
                            || Files.exists(root.resolve(folder).resolve(name), NOFOLLOW_LINKS);
            if (has.test("HEAD") && (has.test("commondir") || (has.test("objects") && has.test("refs")))) {
                throw new SandboxException(
                        DENIED,
                        "git would take " + quote("./" + folder)
                                + " for a repository, which could run code on the user's machine. Nothing was written. Pass `paths` without it.");
            }
        }
    }

    private void stage(List<Difference> changes, Path staging) throws IOException, InterruptedException {
        for (int index = 0; index < changes.size(); index++) {
            Entry after = changes.get(index).after();
            if (after != null) {
                Path file = staging.resolve("new-" + index);
                try (OutputStream content = Files.newOutputStream(file, StandardOpenOption.CREATE_NEW)) {
                    guest.download(after, content);
                }
                Entry before = changes.get(index).before();
                int mode = before != null && before.kind() == Entry.Kind.FILE
                        ? before.mode()
                        : (int) Files.getAttribute(file, "unix:mode") & 0777;
                Files.setAttribute(
                        file, "unix:mode", after.isExecutable() ? mode | ((mode & 0444) >> 2) : mode & ~0111);
            }
        }
    }

    /** The old files go first, since a new folder may take an old file's name. */
    private void commit(List<Difference> changes, Unchanged unchanged, Path staging) throws IOException {
        String path = "";
        try {
            for (int index = 0; index < changes.size(); index++) {
                path = changes.get(index).path();
                if (changes.get(index).before() != null) {
                    enterFolders(path);
                    Optional<Entry> now = HostTree.stat(root, path);
                    if (now.isEmpty() || !unchanged.test(now.get())) {
                        throw new IOException("the user has changed it");
                    }
                    move(root.resolve(path), staging.resolve("old-" + index));
                }
            }
            for (Difference change : changes) {
                if (change.after() == null) {
                    removeEmptyFolders(root.resolve(change.path()).getParent());
                }
            }
            for (int index = 0; index < changes.size(); index++) {
                path = changes.get(index).path();
                if (changes.get(index).after() != null) {
                    enterFolders(path);
                    move(staging.resolve("new-" + index), root.resolve(path));
                }
            }
            undo.clear();
        } catch (IOException | InvalidPathException e) {
            rollBack(staging);
            throw new SandboxException(
                    CONFLICT,
                    quote(path) + " cannot be written on the user's machine (" + e.getMessage()
                            + "). Nothing was written. Pull, or pass `paths` without it.",
                    e);
        }
    }

    private void rollBack(Path staging) {
        try {
            for (; !undo.isEmpty(); undo.pop()) {
                undo.element().run();
            }
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL,
                    "The changes were written in part and could not be undone (" + e
                            + "). Tell the user that the old files are in " + staging + ".",
                    e);
        }
    }

    /** Makes the missing folders above a path, and passes through nothing but real ones. */
    private void enterFolders(String path) throws IOException {
        for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
            Path folder = root.resolve(path.substring(0, slash));
            if (!Files.exists(folder, NOFOLLOW_LINKS)) {
                Files.createDirectory(folder);
                undo.push(() -> Files.delete(folder));
            } else if (!Files.isDirectory(folder, NOFOLLOW_LINKS)) {
                throw new IOException(folder + " is a link or a file there");
            }
        }
    }

    private void removeEmptyFolders(@Nullable Path innermost) throws IOException {
        for (Path folder = innermost;
                folder != null
                        && !folder.equals(root)
                        && Files.isDirectory(folder, NOFOLLOW_LINKS)
                        && Folders.list(folder).isEmpty();
                folder = folder.getParent()) {
            Path removed = folder;
            Set<PosixFilePermission> permissions = Files.getPosixFilePermissions(removed);
            Files.delete(removed);
            undo.push(() -> Files.setPosixFilePermissions(Files.createDirectory(removed), permissions));
        }
    }

    /** Fails if anything is there, such as a file that differs only in letter case. */
    private void move(Path from, Path to) throws IOException {
        Files.move(from, to);
        undo.push(() -> Files.move(to, from));
    }
}
