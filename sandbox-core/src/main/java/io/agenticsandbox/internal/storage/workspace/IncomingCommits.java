package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.files.Entry;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The user's new commits, in one of a sandbox's repositories. The user's branches arrive as host/NAME. If the sandbox is on the
 * same branch and has no commits of its own, that branch follows. Otherwise the model merges or rebases.
 *
 * @param pathsLeftToGit the files that a pull must not write, because a rebase would find them in its way
 */
record IncomingCommits(GuestGit guest, String target, boolean isFastForward, Set<String> pathsLeftToGit) {
    private static final String REMOTE = "refs/remotes/host/";
    /** A branch cannot be named HEAD, and git takes host/HEAD for a link. */
    private static final String DETACHED = "detached-HEAD";

    /**
     * Fetches from the repositories whose checked-out commit is new to the sandbox. A failure is only a notice, so
     * that files are still pulled.
     */
    static List<IncomingCommits> fetchAll(Path root, Agent agent, Consumer<String> notices)
            throws IOException, InterruptedException {
        List<IncomingCommits> all = new ArrayList<>();
        for (Map.Entry<String, GitFolder> repository :
                GitFolder.withSubmodules(root).entrySet()) {
            String path = repository.getKey();
            try {
                fetch(new HostGit(root.resolve(path), null), repository.getValue(), GuestGit.of(agent, path), path)
                        .ifPresent(all::add);
            } catch (IOException | SandboxException e) {
                notices.accept("The user's commits" + (path.isEmpty() ? "" : " in " + path) + " were not brought in: "
                        + e.getMessage());
            }
        }
        return all;
    }

    /** Call it after the files have been pulled. Returns a notice. */
    String finish() throws InterruptedException {
        String where = "The user's new commits are on " + target + " in " + Path.of(guest.folder());
        try {
            if (isFastForward) {
                // Only reset keeps a sparse checkout, and only read-tree keeps what is staged.
                if (guest.ask("", "diff", "--cached", "--name-only").isEmpty()) {
                    guest.ask("", "reset", "--quiet", target, "--");
                } else {
                    guest.ask("", "read-tree", "-i", "-m", "HEAD", target);
                    guest.ask("", "update-ref", "HEAD", target);
                }
                return where + ", and HEAD has followed.";
            }
        } catch (IOException e) {
            return where + ", but HEAD could not follow: " + e.getMessage();
        }
        return where + ". The files that they change come with `git rebase --autostash " + target + "` or a merge.";
    }

    private static Optional<IncomingCommits> fetch(HostGit host, GitFolder folder, GuestGit guest, String path)
            throws IOException, InterruptedException {
        Optional<String> head = host.head();
        if (head.isEmpty()) {
            return Optional.empty();
        }
        String branch = host.branch();
        String name = branch.isEmpty() ? DETACHED : branch;
        Map<String, String> tips = new HashMap<>(Map.of(name, head.get()));
        host.ask("", "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
                .lines()
                .map(line -> line.split(" ", 2))
                .forEach(pair -> tips.put(pair[0], pair[1]));
        List<String> known = guest.knownCommits();

        send(host, folder, guest, tips.values(), known);
        guest.ask(
                guest.ask("", "for-each-ref", "--format=delete %(refname)", REMOTE)
                        .lines()
                        .map(line -> line + "\n")
                        .collect(Collectors.joining()),
                "update-ref",
                "--no-deref",
                "--stdin");
        guest.ask(
                tips.entrySet().stream()
                        .map(tip -> "update " + REMOTE + tip.getKey() + " " + tip.getValue() + "\n")
                        .collect(Collectors.joining()),
                "update-ref",
                "--stdin");
        String target = "host/" + name;
        if (guest.ask("", "rev-list", "--max-count=1", target, "^HEAD", "--").isEmpty()) {
            return Optional.empty();
        }
        // A detached HEAD is usual in a submodule. Elsewhere it was chosen, as in a bisection.
        boolean follows = guest.branch().equals(branch) && (!branch.isEmpty() || !path.isEmpty());
        if (follows
                && guest.ask("", "rev-list", "--max-count=1", "HEAD", "^" + target, "--")
                        .isEmpty()) {
            return Optional.of(new IncomingCommits(guest, target, true, Set.of()));
        }
        Set<String> changed = Stream.of(
                        guest.ask("", "diff", "--name-only", "--no-renames", "-z", "HEAD..." + target, "--")
                                .split("\0", -1))
                .map(file -> Entry.join(path, file))
                .collect(Collectors.toSet());
        return Optional.of(new IncomingCommits(guest, target, false, changed));
    }

    private static void send(
            HostGit host, GitFolder folder, GuestGit guest, Collection<String> tips, List<String> known)
            throws IOException, InterruptedException {
        if (host.ask(Git.range(tips, known), "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
                .isEmpty()) {
            return;
        }
        try (FileChannel pack = FileChannel.open(
                Files.createTempFile("agentic-sandbox-", ".pack"),
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE)) {
            host.pack(tips, known, Channels.newOutputStream(pack), Long.MAX_VALUE);
            guest.run(
                    List.of("index-pack", "--stdin"),
                    Channels.newInputStream(pack.position(0)),
                    OutputStream.nullOutputStream(),
                    Git.MAX_TEXT_BYTES);
        }
        for (String id : Files.isDirectory(folder.common().resolve("lfs/objects"))
                ? host.largeFiles(tips, known)
                : List.<String>of()) {
            Path content = folder.common().resolve(Git.largeFilePath(id));
            if (Files.exists(content)) {
                try (InputStream bytes = Files.newInputStream(content)) {
                    new GuestFiles(guest.agent())
                            .write(
                                    FileWrite.to(guest.folder() + "/.git/" + Git.largeFilePath(id)),
                                    bytes,
                                    Files.size(content));
                }
            }
        }
    }
}
