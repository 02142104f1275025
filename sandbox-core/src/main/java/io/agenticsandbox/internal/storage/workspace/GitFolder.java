package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A project's history. In a linked worktree or a submodule, .git is a file that points elsewhere.
 *
 * @param own holds this worktree's HEAD and index
 * @param common holds the objects, the references and the configuration
 */
record GitFolder(Path own, Path common) {
    private static final Pattern HOLDS_URLS =
            Pattern.compile("(?s)(.*/)?\\.git/(.*/)?(config|config\\.worktree|FETCH_HEAD|logs/.*)");
    private static final Pattern WEB_CREDENTIALS = Pattern.compile("(?i)\\b((?:https?|ftps?)://)[^/\\s]*@");
    private static final Pattern PASSWORD = Pattern.compile("(://[^/:@\\s]*):[^/\\s]*@");
    private static final Pattern URL_QUERY = Pattern.compile("(?i)(https?://[^\\s?\"]*)\\?[^\\s\"]*");
    private static final Pattern SECRET_SETTING =
            Pattern.compile("(?im)^[ \\t]*[\\w-]*(extraheader|pass(word)?|token|secret|helper)[ \\t]*=.*$");
    private static final Pattern PLACE_SETTING = Pattern.compile("(?im)^[ \\t]*(worktree|bare)[ \\t]*=.*$");

    static Optional<GitFolder> of(Path project) throws IOException {
        Path own = project.resolve(".git");
        if (Files.isRegularFile(own)) {
            own = project.resolve(
                    Files.readString(own).replaceFirst("^gitdir:", "").strip());
        }
        if (!Files.exists(own.resolve("HEAD"))) {
            return Optional.empty();
        }
        Path pointer = own.resolve("commondir");
        return Optional.of(new GitFolder(
                own.toRealPath(),
                (Files.exists(pointer) ? own.resolve(Files.readString(pointer).strip()) : own).toRealPath()));
    }

    /** By their paths in the sandbox. */
    Map<Entry, Path> files() throws IOException {
        Map<Entry, Path> files = new LinkedHashMap<>();
        Set<String> ofWorktree = Set.of("HEAD", "index");
        for (Entry entry : HostTree.walk(
                        common,
                        entry -> !entry.path().equals("worktrees")
                                && !ofWorktree.contains(entry.path())
                                && !entry.path().endsWith(".lock"))
                .entries()) {
            files.put(entry.at(".git/" + entry.path()), common.resolve(entry.path()));
        }
        for (String name : ofWorktree) {
            HostTree.stat(own, name).ifPresent(entry -> files.put(entry.at(".git/" + name), own.resolve(name)));
        }
        return files;
    }

    Set<String> trackedPaths() throws IOException {
        return GitIndex.trackedPaths(own.resolve("index"), hashBytes());
    }

    GitObjects objects() throws IOException {
        return new GitObjects(common.resolve("objects"), hashBytes());
    }

    private int hashBytes() throws IOException {
        boolean isSha256 = Files.exists(common.resolve("config"))
                && Files.readString(common.resolve("config"), ISO_8859_1)
                        .matches("(?is).*objectformat\\s*=\\s*sha256.*");
        return isSha256 ? 32 : 20;
    }

    static boolean mayHoldCredentials(Entry entry) {
        return entry.kind() == Entry.Kind.FILE
                && entry.path().contains(".git/")
                && HOLDS_URLS.matcher(entry.path()).matches();
    }

    static byte[] withoutCredentials(Entry entry, byte[] content) {
        String text = WEB_CREDENTIALS.matcher(new String(content, ISO_8859_1)).replaceAll("$1");
        text = URL_QUERY.matcher(PASSWORD.matcher(text).replaceAll("$1@")).replaceAll("$1");
        text = SECRET_SETTING.matcher(text).replaceAll("");
        // The copy's files are beside it, wherever the original's are.
        return (entry.path().equals(".git/config") ? PLACE_SETTING.matcher(text).replaceAll("") : text)
                .getBytes(ISO_8859_1);
    }
}
