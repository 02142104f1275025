package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Branch;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Threads;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Brings a sandbox's commits to the host. The sandbox supplies a pack, a commit id and a hint for the name. git checks the pack in
 * a folder of its own, and only the objects that the commit needs are packed again for the repository or a bundle.
 */
public final class OutgoingCommits {
    private static final String PREFIX = "sandbox/";
    private static final int MAX_NAME_LENGTH = 60;

    /** Stores a file for the user, and gives its path. */
    public interface BundleStore {
        Path save(String name, Archives.Packer content) throws InterruptedException;
    }

    private final Project project;
    private final GitFolder folder;
    private final HostGit host;
    private final GuestGit guest;

    private OutgoingCommits(Project project, GitFolder folder, HostGit host, GuestGit guest) {
        this.project = project;
        this.folder = folder;
        this.host = host;
        this.guest = guest;
    }

    /** The path is empty, or a submodule's. */
    static OutgoingCommits of(Project project, String path, Agent agent) {
        try {
            GitFolder folder = GitFolder.withSubmodules(project.root()).get(path);
            if (folder == null) {
                throw new SandboxException(
                        UNSUPPORTED,
                        path.isEmpty()
                                ? "The user's folder is not the top of a git repository, so it takes no commits. Use diff or apply."
                                : quote(path)
                                        + " is no submodule that the user has checked out. For branch, `paths` may name only that.");
            }
            return new OutgoingCommits(
                    project, folder, new HostGit(project.root().resolve(path), null), GuestGit.of(agent, path));
        } catch (IOException e) {
            throw Project.unreadable(e);
        }
    }

    public Branch deliver(BundleStore bundles, Consumer<String> notices) throws InterruptedException {
        try {
            Path quarantine = Files.createTempDirectory("agentic-sandbox-objects-");
            try {
                return deliver(quarantine, bundles, notices);
            } finally {
                Threads.finish(() -> Folders.delete(quarantine));
            }
        } catch (IOException e) {
            throw new SandboxException(CONFLICT, "No branch was made: " + e.getMessage(), e);
        }
    }

    private Branch deliver(Path quarantine, BundleStore bundles, Consumer<String> notices)
            throws IOException, InterruptedException {
        String tip = guest.head().orElseThrow(() -> new IOException("the sandbox has no commit. Commit first."));
        List<String> known = host.knownCommits();
        HostGit checked = receive(tip, known, quarantine);
        String range = Git.range(List.of(tip), known);
        int count = Integer.parseInt(checked.ask(range, "rev-list", "--count", "--stdin"));
        if (count == 0) {
            String holder = host.ask(
                    "",
                    "for-each-ref",
                    "--count=1",
                    "--format=%(refname:lstrip=2)",
                    "--points-at=" + tip,
                    "refs/heads/" + PREFIX);
            if (holder.isEmpty()) {
                throw new IOException("the user's repository has every commit of the sandbox's HEAD. Commit first.");
            }
            return new Branch(holder, 0, Optional.empty());
        }
        if (checked.ask(range, "log", "--format=", "--raw", "--no-renames", "--no-show-signature", "--stdin")
                .lines()
                .anyMatch(line -> line.matches(":\\d+ 160000 .*"))) {
            notices.accept(
                    "These commits move a submodule. If that has new commits, call branch with its path in `paths` too.");
        }
        Path pack = quarantine.resolve("needed.pack");
        try (OutputStream content = Files.newOutputStream(pack)) {
            checked.run(
                    List.of("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"),
                    new ByteArrayInputStream(range.getBytes(UTF_8)),
                    content,
                    maxBytes());
        }
        String name = freeName();
        List<String> largeFiles = checked.largeFiles(List.of(tip), known).stream()
                .filter(id -> !Files.exists(folder.common().resolve(Git.largeFilePath(id))))
                .toList();
        if (!project.access().allowApply()) {
            byte[] header = bundleHeader(checked, range, tip + " refs/heads/" + name);
            Path bundle = bundles.save(name.replace('/', '-') + ".bundle", content -> {
                content.write(header);
                Files.copy(pack, content);
            });
            notices.accept(
                    "The user takes it in with: git fetch BUNDLE " + name + ":" + name
                            + (largeFiles.isEmpty()
                                    ? ""
                                    : "\nA bundle lacks the content of Git LFS files. Hand those over with read_file and `save`."));
            return new Branch(name, count, Optional.of(bundle));
        }
        copyLargeFiles(largeFiles, quarantine, notices);
        try (InputStream content = Files.newInputStream(pack)) {
            host.run(List.of("index-pack", "--stdin"), content, OutputStream.nullOutputStream(), Git.MAX_TEXT_BYTES);
        }
        host.ask(
                "create refs/heads/" + name + " " + tip + "\n",
                "update-ref",
                "--no-deref",
                "-m",
                "agentic-sandbox",
                "--stdin");
        return new Branch(name, count, Optional.empty());
    }

    /** Gives a git that sees the repository and the checked objects. */
    private HostGit receive(String tip, List<String> known, Path quarantine) throws IOException, InterruptedException {
        Path objects = folder.common().resolve("objects");
        Files.createDirectory(quarantine.resolve("pack"));
        Files.writeString(Files.createDirectory(quarantine.resolve("info")).resolve("alternates"), objects + "\n");
        Path pack = quarantine.resolve("received.pack");
        try (OutputStream content = Files.newOutputStream(pack)) {
            guest.pack(List.of(tip), known, content, maxBytes());
        }
        HostGit checked = new HostGit(host.folder(), quarantine);
        // A partial clone lacks files that a new tree may name, so its links are checked only by the walk that follows.
        boolean isPartial = Folders.list(objects.resolve("pack")).stream()
                .anyMatch(file -> file.toString().endsWith(".promisor"));
        try (InputStream content = Files.newInputStream(pack)) {
            checked.run(
                    List.of("index-pack", "--stdin", isPartial ? "--fsck-objects" : "--strict"),
                    content,
                    OutputStream.nullOutputStream(),
                    Git.MAX_TEXT_BYTES);
        }
        if (!checked.ask("", "cat-file", "-t", tip).equals("commit")) {
            throw new IOException("the sandbox's HEAD is no commit");
        }
        return checked;
    }

    /** An existing branch is never moved, so a second one gets a number. */
    private String freeName() throws IOException, InterruptedException {
        String hint = guest.branch().replaceFirst("^" + PREFIX, "");
        hint = hint.substring(0, Math.min(hint.length(), MAX_NAME_LENGTH))
                .replaceAll("[^A-Za-z0-9_]+", "-")
                .replaceAll("^-|-$", "");
        String stem = PREFIX + (hint.isEmpty() ? "work" : hint);
        // Some file systems ignore case.
        List<String> taken = host.ask("", "for-each-ref", "--format=%(refname:lstrip=2)/", "refs/heads/" + PREFIX)
                .toLowerCase(Locale.ROOT)
                .lines()
                .toList();
        return Stream.iterate(1, number -> number + 1)
                .map(number -> number == 1 ? stem : stem + "-" + number)
                .filter(name ->
                        taken.stream().noneMatch(other -> other.startsWith(name.toLowerCase(Locale.ROOT) + "/")))
                .findFirst()
                .orElseThrow();
    }

    /** See gitformat-bundle(5). `git bundle create` would need a ref in the user's repository. */
    private byte[] bundleHeader(HostGit checked, String range, String ref) throws IOException, InterruptedException {
        String version = folder.hashBytes() == 20 ? "# v2 git bundle\n" : "# v3 git bundle\n@object-format=sha256\n";
        String needed = checked.ask(range, "rev-list", "--boundary", "--stdin")
                .lines()
                .filter(line -> line.startsWith("-"))
                .map(line -> line + "\n")
                .collect(Collectors.joining());
        return (version + needed + ref + "\n\n").getBytes(UTF_8);
    }

    /** A content's name is its SHA-256, which is checked. */
    private void copyLargeFiles(List<String> ids, Path quarantine, Consumer<String> notices)
            throws IOException, InterruptedException {
        long room = maxBytes();
        for (String id : ids) {
            Path received = quarantine.resolve(id);
            MessageDigest digest = Ids.sha256();
            try (OutputStream content = new DigestOutputStream(Files.newOutputStream(received), digest)) {
                new GuestFiles(guest.agent())
                        .download(guest.folder() + "/.git/" + Git.largeFilePath(id), content, room);
            } catch (SandboxException e) {
                if (e.code() != NOT_FOUND) {
                    throw e;
                }
                notices.accept("The commits name Git LFS content that neither side has.");
                continue;
            }
            if (!HexFormat.of().formatHex(digest.digest()).equals(id)) {
                throw new IOException("the Git LFS content " + id + " is damaged");
            }
            room -= Files.size(received);
            Path target = folder.common().resolve(Git.largeFilePath(id));
            Files.move(
                    received,
                    Files.createDirectories(requireNonNull(target.getParent())).resolve(id));
        }
    }

    private long maxBytes() {
        return project.access().maxWorkspaceBytes();
    }
}
