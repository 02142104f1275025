package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The git program in one repository, on either side. */
interface Git {
    Duration DEADLINE = Duration.ofMinutes(10);
    int MAX_TEXT_BYTES = 32 << 20;
    /** How many recent commits are reported, so that the other side need not send them. */
    int MAX_KNOWN_COMMITS = 2000;

    /** Throws with git's own message unless it succeeds. */
    void run(List<String> arguments, InputStream input, OutputStream output, long maxBytes)
            throws IOException, InterruptedException;

    default String ask(String input, String... arguments) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(List.of(arguments), new ByteArrayInputStream(input.getBytes(UTF_8)), output, MAX_TEXT_BYTES);
        return output.toString(UTF_8).stripTrailing();
    }

    /** Empty if HEAD is detached. */
    default String branch() throws IOException, InterruptedException {
        return ask("", "branch", "--show-current");
    }

    /** Empty before the first commit. */
    default Optional<String> head() throws IOException, InterruptedException {
        return ids(ask("", "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")).stream()
                .findFirst();
    }

    default List<String> knownCommits() throws IOException, InterruptedException {
        return ids(ask("", "rev-list", "--no-walk", "--all") + "\n"
                + ask("", "rev-list", "--max-count=" + MAX_KNOWN_COMMITS, "--all"));
    }

    /** Writes a pack of all that the tips need and the known commits lack. This repository may lack some of those. */
    default void pack(Collection<String> tips, List<String> known, OutputStream pack, long maxBytes)
            throws IOException, InterruptedException {
        String objects = ask(
                range(tips, known), "rev-list", "--objects", "--missing=allow-promisor", "--ignore-missing", "--stdin");
        run(
                List.of("pack-objects", "--stdout", "--quiet", "--delta-base-offset"),
                new ByteArrayInputStream((objects.isEmpty() ? "" : objects + "\n").getBytes(UTF_8)),
                pack,
                maxBytes);
    }

    /** The ids of the Git LFS contents that those commits add. */
    default List<String> largeFiles(Collection<String> tips, List<String> known)
            throws IOException, InterruptedException {
        String added = ask(
                range(tips, known),
                "log",
                "--format=",
                "--patch",
                "--text",
                "--no-color",
                "--no-ext-diff",
                "--no-textconv",
                "--no-show-signature",
                "-G^oid sha256:",
                "--ignore-missing",
                "--stdin");
        return added.lines()
                .filter(line -> line.matches("\\+oid sha256:[0-9a-f]{64}"))
                .map(line -> line.substring(line.indexOf(':') + 1))
                .distinct()
                .toList();
    }

    /** Where a repository's git folder keeps that content. */
    static String largeFilePath(String id) {
        return "lfs/objects/" + id.substring(0, 2) + "/" + id.substring(2, 4) + "/" + id;
    }

    static String range(Collection<String> tips, List<String> known) {
        return Stream.concat(tips.stream(), known.stream().map(id -> "^" + id))
                .map(line -> line + "\n")
                .collect(Collectors.joining());
    }

    /** Accepts only object ids, because the host's git could read other sandbox output as an option or a name. */
    private static List<String> ids(String lines) {
        return lines.lines()
                .filter(line -> line.matches("[0-9a-f]{40}|[0-9a-f]{64}"))
                .distinct()
                .toList();
    }
}
