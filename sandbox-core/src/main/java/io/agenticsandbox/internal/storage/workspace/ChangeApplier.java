package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Checks a sandbox's changes, downloads them, and has the journal write them into the user's folder. */
final class ChangeApplier {
    /** Each try downloads the files again. */
    private static final int MAX_TRIES = 20;

    private final Project project;
    private final Path root;
    private final GuestTree guest;

    ChangeApplier(Project project, GuestTree guest) {
        this.project = project;
        this.root = project.root();
        this.guest = guest;
    }

    /** Rejects dot-paths, because editors, git and MCP clients run code that they find there. */
    void requireHarmless(String path) {
        String beyondListed = project.access().applyDotPaths().stream()
                .map(listed -> listed.replaceFirst("/+$", ""))
                .filter(listed -> path.equals(listed) || path.startsWith(listed + "/"))
                .map(listed -> path.substring(listed.length()))
                .min(Comparator.comparingInt(String::length))
                .orElse(path);
        // Some file systems pass over invisible characters, or take a backslash for a slash.
        if (Pattern.compile("(^|[/\\\\])\\p{Cf}*\\.").matcher(beyondListed).find()) {
            throw new RefusedChanges(
                    DENIED,
                    List.of(path),
                    quote(path)
                            + " is a dot-path, which could run code on the user's machine. The user can list it with --allow-apply-path");
        }
    }

    /** Writes the selection. For a partial apply, it first drops from it whatever is refused. */
    void write(ApplySelection selection, boolean isPartial, Rights rights, StagingFolder.Unchanged unchanged)
            throws InterruptedException {
        for (Difference change : selection.remaining()) {
            try {
                if (!rights.mayWrite(change.path())) {
                    throw new RefusedChanges(
                            DENIED,
                            List.of(change.path()),
                            quote(change.path()) + " is outside the sandbox's writable folders");
                }
                requireAllowed(change);
            } catch (RefusedChanges refusal) {
                if (!isPartial) {
                    throw refusal;
                }
                selection.drop(refusal);
            }
        }
        for (int tries = 1; ; tries++) {
            try {
                carryOut(selection.remaining(), unchanged);
                return;
            } catch (RefusedChanges refusal) {
                if (!isPartial || tries == MAX_TRIES || !selection.drop(refusal)) {
                    throw refusal;
                }
            }
        }
    }

    /** Checks what needs neither the other changes nor the content. */
    private void requireAllowed(Difference change) {
        requireHarmless(change.path());
        requireSpellable(change.path());
        if (change.after() != null && change.after().kind() == Entry.Kind.LINK) {
            throw new RefusedChanges(
                    DENIED,
                    List.of(change.path()),
                    quote(change.path()) + " is a link, and none is made on the user's machine");
        }
    }

    void carryOut(List<Difference> changes, StagingFolder.Unchanged unchanged) throws InterruptedException {
        if (changes.isEmpty()) {
            return;
        }
        long bytes = 0;
        for (Difference change : changes) {
            bytes += change.after() == null
                    ? 0
                    : Math.min(change.after().size(), Long.MAX_VALUE / HostTree.MAX_ENTRIES / 100);
        }
        requireNoRepository(changes);
        if (bytes > project.access().maxWorkspaceBytes()) {
            throw new SandboxException(
                    TOO_LARGE, "The changes are larger than --max-workspace. Nothing was written. Pass `paths`.");
        }
        try {
            project.journal().apply(changes, staging -> stage(changes, staging), unchanged);
        } catch (StagingFolder.StepFailedException e) {
            throw new RefusedChanges(
                    CONFLICT,
                    List.of(e.path()),
                    quote(e.path()) + " cannot be written on the user's machine (" + e.getMessage()
                            + "). A pull may settle that");
        } catch (IOException e) {
            throw new SandboxException(
                    CONFLICT,
                    "The changes cannot be written on the user's machine (" + e + "). Nothing was written. Try again.",
                    e);
        }
    }

    private void requireSpellable(String path) {
        try {
            Path unused = root.resolve(path);
        } catch (InvalidPathException e) {
            throw new RefusedChanges(DENIED, List.of(path), quote(path) + " is no valid name on the user's machine");
        }
    }

    /** Rejects changes that would make a folder a git repository, since git runs commands from its configuration. */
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
                throw new RefusedChanges(
                        DENIED,
                        List.of(folder),
                        "git would take " + quote("./" + folder)
                                + " for a repository, which could run code on the user's machine");
            }
        }
    }

    private void stage(List<Difference> changes, StagingFolder staging) throws IOException, InterruptedException {
        for (int index = 0; index < changes.size(); index++) {
            Entry after = changes.get(index).after();
            if (after != null) {
                Path file = staging.newFile(index);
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
        new FilterGuard(root).check(changes, staging::newFile);
    }
}
