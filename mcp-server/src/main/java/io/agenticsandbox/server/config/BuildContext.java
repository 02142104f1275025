package io.agenticsandbox.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Packs the folder that a Dockerfile copies from. */
public final class BuildContext {
    private static final long MAX_BYTES = 12L << 20;

    private record Rule(PathMatcher matcher, boolean includes) {}

    private BuildContext() {}

    /** Reads the Dockerfile and its context folder immediately, and returns the recipe. */
    public static ImageRecipe recipeOf(Path dockerfile, Path folder, Map<String, String> arguments) throws IOException {
        return ImageRecipe.fromDockerfile(
                new String(Files.readAllBytes(dockerfile), UTF_8), pack(folder.toRealPath()), arguments);
    }

    /** A gzipped tar file, without what the folder's .dockerignore lists. */
    private static byte[] pack(Path folder) throws IOException {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(new GZIPOutputStream(archive), UTF_8.name())) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
            List<Rule> rules = rulesIn(folder.resolve(".dockerignore"));
            Deque<Path> pending = new ArrayDeque<>(list(folder));
            while (!pending.isEmpty()) {
                Path file = pending.remove();
                String path = folder.relativize(file).toString();
                boolean isWanted = !isIgnored(path, rules);
                if (isWanted) {
                    add(tar, file, path);
                }
                if (Files.isDirectory(file, NOFOLLOW_LINKS)
                        && (isWanted || rules.stream().anyMatch(Rule::includes))) {
                    pending.addAll(list(file));
                }
                if (archive.size() > MAX_BYTES) {
                    throw new InvalidValueException("The build context passes 12 MiB, compressed, at " + file
                            + ". List what the build does not need in .dockerignore.");
                }
            }
        }
        return archive.toByteArray();
    }

    private static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    private static void add(TarArchiveOutputStream tar, Path file, String path) throws IOException {
        BasicFileAttributes facts = Files.readAttributes(file, BasicFileAttributes.class, NOFOLLOW_LINKS);
        if (facts.isOther()) {
            return;
        }
        TarArchiveEntry entry = facts.isSymbolicLink()
                ? new TarArchiveEntry(path, TarConstants.LF_SYMLINK)
                : new TarArchiveEntry(path + (facts.isDirectory() ? "/" : ""));
        entry.setLinkName(facts.isSymbolicLink() ? Files.readSymbolicLink(file).toString() : "");
        entry.setMode((int) Files.getAttribute(file, "unix:mode", NOFOLLOW_LINKS) & 07777);
        entry.setModTime(facts.lastModifiedTime());
        entry.setSize(facts.isRegularFile() ? facts.size() : 0);
        tar.putArchiveEntry(entry);
        if (facts.isRegularFile()) {
            Files.copy(file, tar);
        }
        tar.closeArchiveEntry();
    }

    /** The last rule that matches the path, or a folder above it, decides. */
    private static boolean isIgnored(String path, List<Rule> rules) {
        return rules.reversed().stream()
                .filter(rule -> Stream.iterate(Path.of(path), Objects::nonNull, Path::getParent)
                        .anyMatch(rule.matcher()::matches))
                .findFirst()
                .filter(rule -> !rule.includes())
                .isPresent();
    }

    private static List<Rule> rulesIn(Path file) throws IOException {
        try {
            return (Files.exists(file) ? Files.readString(file) : "")
                    .replace("\uFEFF", "")
                    .lines()
                    .map(String::strip)
                    .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                    .map(line -> new Rule(
                            FileSystems.getDefault()
                                    .getPathMatcher("glob:"
                                            + line.replaceAll("^!?\\s*(\\.?/)*|/+$", "")
                                                    .replaceAll("[{}]", "\\\\$0")
                                                    .replace("[^", "[!")
                                                    .replace("**/", "{**/,}")),
                            line.startsWith("!")))
                    .toList();
        } catch (PatternSyntaxException e) {
            throw new IOException(file + " has the malformed pattern " + e.getPattern(), e);
        }
    }
}
