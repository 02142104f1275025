package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.eclipse.jgit.util.QuotedString;

/**
 * A project's history. In a linked worktree or a submodule, .git is a file that points elsewhere.
 *
 * @param own holds this worktree's HEAD and index
 * @param common holds the objects, the references and the configuration
 */
record GitFolder(Path own, Path common) {
    private static final Pattern HOLDS_URLS =
            Pattern.compile("(?s)(.*/)?\\.git/(.*/)?(config|config\\.worktree|FETCH_HEAD|logs/.*)");
    private static final Pattern OF_ONE_WORKTREE = Pattern.compile(
            "[A-Z_]+|index|config\\.worktree|info/sparse-checkout|logs/HEAD|modules|rebase-\\w+|sequencer");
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

    /** The repository at the top, under the empty path, and each submodule that is checked out, at any depth. */
    static Map<String, GitFolder> withSubmodules(Path top) throws IOException {
        Map<String, GitFolder> found = new LinkedHashMap<>();
        addWithSubmodules(top, "", found);
        return found;
    }

    private static void addWithSubmodules(Path top, String path, Map<String, GitFolder> found) throws IOException {
        Path folder = top.resolve(path);
        Optional<GitFolder> git = of(folder);
        if (git.isEmpty() || !folder.toRealPath().equals(folder)) {
            return;
        }
        found.put(path, git.get());
        for (String submodule :
                Files.exists(folder.resolve(".gitmodules")) ? git.get().index().submodules() : List.<String>of()) {
            addWithSubmodules(top, Entry.join(path, submodule), found);
        }
    }

    /**
     * The files of a repository that needs nothing outside itself, by their paths in the sandbox.
     *
     * @param place where its .git is to be
     * @param copiedElsewhere the folders of its submodules
     */
    Map<Entry, Path> files(String place, Set<Path> copiedElsewhere) throws IOException {
        Map<String, Map.Entry<Entry, Path>> files = new LinkedHashMap<>();
        List<Path> borrowed = objectFolders().stream().skip(1).toList();
        for (Path folder : borrowed) {
            collect(
                    folder,
                    place + "/objects",
                    path -> !path.equals("info") && !path.startsWith("pack/multi-pack-index"),
                    files);
        }
        boolean isLinked = !own.equals(common);
        collect(
                common,
                place,
                path -> !path.equals("worktrees")
                        && !copiedElsewhere.contains(common.resolve(path))
                        && !(isLinked && OF_ONE_WORKTREE.matcher(path).matches())
                        && (borrowed.isEmpty() || !path.equals("objects/info")),
                files);
        if (isLinked) {
            collect(
                    own,
                    place,
                    path -> !path.matches("commondir|gitdir|locked") && !copiedElsewhere.contains(own.resolve(path)),
                    files);
        }
        Map<Entry, Path> sources = new LinkedHashMap<>();
        files.values().forEach(file -> sources.put(file.getKey(), file.getValue()));
        return sources;
    }

    private static void collect(
            Path folder, String place, Predicate<String> wanted, Map<String, Map.Entry<Entry, Path>> files)
            throws IOException {
        for (Entry entry : HostTree.walk(folder, one -> !one.path().endsWith(".lock") && wanted.test(one.path()))
                .entries()) {
            String path = place + "/" + entry.path();
            files.put(path, Map.entry(entry.at(path), folder.resolve(entry.path())));
        }
    }

    /** Returns the repository's object folder, then those that a shared or reference clone borrows from. */
    private List<Path> objectFolders() throws IOException {
        List<Path> folders = new ArrayList<>(List.of(common.resolve("objects")));
        for (int index = 0; index < folders.size(); index++) {
            Path list = folders.get(index).resolve("info/alternates");
            for (String line : Files.exists(list) ? Files.readAllLines(list) : List.<String>of()) {
                Path folder = folders.get(index).resolve(QuotedString.GIT_PATH.dequote(line));
                if (!line.isBlank()
                        && Files.isDirectory(folder.resolve("pack"))
                        && !folders.contains(folder.toRealPath())) {
                    folders.add(folder.toRealPath());
                }
            }
        }
        return folders;
    }

    GitIndex index() throws IOException {
        return GitIndex.read(own.resolve("index"), hashBytes());
    }

    GitObjects objects() throws IOException {
        return new GitObjects(common.resolve("objects"), hashBytes());
    }

    /** As on macOS: git stores composed names, and the disk may hold decomposed ones. */
    boolean composesNames() throws IOException {
        return hasSetting("precomposeunicode\\s*=\\s*true");
    }

    private boolean hasSetting(String pattern) throws IOException {
        Path config = common.resolve("config");
        return Files.exists(config) && Files.readString(config, ISO_8859_1).matches("(?is).*" + pattern + ".*");
    }

    int hashBytes() throws IOException {
        return hasSetting("objectformat\\s*=\\s*sha256") ? 32 : 20;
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
        return (("/" + entry.path()).endsWith("/.git/config")
                        ? PLACE_SETTING.matcher(text).replaceAll("")
                        : text)
                .getBytes(ISO_8859_1);
    }
}
