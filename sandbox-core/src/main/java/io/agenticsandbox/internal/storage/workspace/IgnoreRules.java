package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.DENIED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.eclipse.jgit.ignore.IgnoreNode;

/** What git would ignore in a project, by the host's files alone. */
final class IgnoreRules {
    private final Path root;
    private final List<IgnoreNode> general = new ArrayList<>();
    private final Map<String, IgnoreNode> byFolder = new HashMap<>();

    private final Map<String, Boolean> ignoredFolders = new HashMap<>();

    IgnoreRules(Path root, List<Path> generalFiles) {
        this.root = root;
        generalFiles.forEach(file -> general.add(read(file)));
    }

    /** A folder's rules beat those of the folders above it. An ignored folder hides all that is in it. */
    boolean ignores(String path, boolean isFolder) {
        int slash = path.lastIndexOf('/');
        if (path.substring(slash + 1).equals(".git") || (slash > 0 && ignoresFolder(path.substring(0, slash)))) {
            return true;
        }
        for (; ; slash = path.lastIndexOf('/', slash - 1)) {
            Boolean verdict = byFolder.computeIfAbsent(path.substring(0, Math.max(0, slash)), this::rulesOf)
                    .checkIgnored(path.substring(slash + 1), isFolder);
            if (verdict != null) {
                return verdict;
            }
            if (slash < 0) {
                break;
            }
        }
        return general.stream()
                .map(rules -> rules.checkIgnored(path, isFolder))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(false);
    }

    private boolean ignoresFolder(String path) {
        Boolean known = ignoredFolders.get(path);
        if (known == null) {
            known = ignores(path, true);
            ignoredFolders.put(path, known);
        }
        return known;
    }

    /** A guest may name any folder, also one that is a link out of the project here, or that no path can spell. */
    private IgnoreNode rulesOf(String name) {
        try {
            Path folder = root.resolve(name);
            for (Path step = folder; step != null && !step.equals(root); step = step.getParent()) {
                if (Files.isSymbolicLink(step)) {
                    return new IgnoreNode();
                }
            }
            return read(folder.resolve(".gitignore"));
        } catch (InvalidPathException notOnTheHost) {
            return new IgnoreNode();
        }
    }

    private static IgnoreNode read(Path file) {
        IgnoreNode rules = new IgnoreNode();
        try {
            if (Files.isRegularFile(file)) {
                rules.parse(new ByteArrayInputStream(new String(Files.readAllBytes(file), UTF_8)
                        .replaceFirst("^\uFEFF", "")
                        .getBytes(UTF_8)));
            }
            return rules;
        } catch (IOException e) {
            // Continuing would copy files that this ignore file is meant to exclude.
            throw new SandboxException(DENIED, file + " cannot be read, so the workspace is not copied.", e);
        }
    }
}
