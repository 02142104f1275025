package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.FileAccess;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.agent.files.TarWriter;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The folder that --workspace names. */
public final class Project {
    /** The files to copy, already checked against the size limit. */
    public record Survey(HostTree tree, Map<Entry, Path> history) {}

    private final Path root;
    private final Settings settings;
    private List<Object> trackedVersion = List.of();
    private Set<String> tracked = Set.of();

    public Project(Path root, Settings settings) {
        try {
            this.root = root.toRealPath();
        } catch (IOException e) {
            throw new SandboxException(INVALID_ARGUMENT, "--workspace needs a folder, and " + root + " is none.", e);
        }
        if (!Files.isDirectory(root)) {
            throw new SandboxException(INVALID_ARGUMENT, "--workspace needs a folder, and " + root + " is none.");
        }
        this.settings = settings;
        // Most state folders have no journal, and their server's start pays only for this check.
        if (Files.isDirectory(settings.stateDir().resolve(ApplyJournal.FOLDER))) {
            Thread.startVirtualThread(() -> journal().recoverOrWarn());
        }
    }

    public Survey survey(long diskBytes) {
        try {
            // The history of a nested repository that is no submodule is left out with its .git, like any ignored
            // folder.
            HostNames names = new HostNames(this, path -> false);
            HostTree tree = names.walk(filter(path -> false));
            Map<String, GitFolder> repositories = GitFolder.withSubmodules(root);
            Set<Path> folders =
                    repositories.values().stream().map(GitFolder::own).collect(Collectors.toSet());
            Map<Entry, Path> history = new LinkedHashMap<>();
            for (Map.Entry<String, GitFolder> repository : repositories.entrySet()) {
                history.putAll(repository.getValue().files(Entry.join(repository.getKey(), ".git"), folders));
            }
            tree.with(history.keySet())
                    .within(
                            Math.min(settings.files().maxWorkspaceBytes(), diskBytes),
                            "Ask the user to add them to .gitignore, or to raise --max-workspace and --disk.");
            return new Survey(tree, history);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    public Baseline copyInto(Agent agent, Survey survey, Consumer<String> notices) throws InterruptedException {
        Checkout checkout = new Checkout(this, new HashMap<>());
        Archives.fillWorkspace(agent, archive -> pack(survey, new TarWriter(archive), checkout));
        return finishCopy(agent, survey, checkout.baseline(), notices);
    }

    /** Writes the project as an archive of the whole guest, and returns the baseline of those files. */
    public Baseline pack(Survey survey, OutputStream archive) throws IOException {
        Checkout checkout = new Checkout(this, new HashMap<>());
        pack(survey, new TarWriter(archive, GuestLayout.WORKSPACE.substring(1) + "/", GuestLayout.UID), checkout);
        return checkout.baseline();
    }

    /** For a new sandbox that has the survey's files. Returns its baseline. */
    public Baseline finishCopy(Agent agent, Survey survey, Baseline copied, Consumer<String> notices)
            throws InterruptedException {
        copyGitSettings(agent);

        List<String> leftOut = survey.tree().leftOut();
        notices.accept("/workspace is a copy of the user's " + root + ", without what git ignores"
                + (leftOut.isEmpty()
                        ? "."
                        : " and " + leftOut.size() + " special or unreadable files, such as "
                                + quote(leftOut.getFirst()) + "."));
        return Checkout.open(copied, this).orElseThrow().firstBaseline(agent);
    }

    /** The host's file for each entry of a survey. */
    public Map<Entry, Path> sourcesOf(Survey survey) {
        Map<Entry, Path> sources = new LinkedHashMap<>();
        survey.tree().entries().forEach(entry -> sources.put(entry, root.resolve(entry.path())));
        sources.putAll(survey.history());
        return sources;
    }

    Path root() {
        return root;
    }

    ApplyJournal journal() {
        return new ApplyJournal(root, settings.stateDir(), () -> {});
    }

    FileAccess access() {
        return settings.files();
    }

    /**
     * Whether an entry of either side is part of the project. The rules are read again each time. Every scan
     * starts here, so this first rolls back an apply that a dead server left unfinished.
     */
    Predicate<Entry> filter(Predicate<String> alsoKnown) throws IOException {
        try {
            journal().recover();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        Path top = topOfRepository();
        String prefix = top.relativize(root).toString();
        Optional<GitFolder> git = GitFolder.of(top);
        Set<String> tracked = trackedPaths(top);
        IncludeRules includes = new IncludeRules(settings.files().workspaceIncludes());
        IgnoreRules rules = new IgnoreRules(top, generalIgnoreFiles(git));
        Set<String> foreign = new HashSet<>();
        settings.files()
                .mounts()
                .keySet()
                .forEach(target -> foreign.add(Path.of(GuestLayout.WORKSPACE)
                        .relativize(Path.of(target))
                        .toString()));
        for (Path own : List.of(settings.stateDir(), settings.cacheDir())) {
            foreign.add(
                    root.relativize(Files.exists(own) ? own.toRealPath() : own).toString());
        }
        return entry -> !foreign.contains(entry.path())
                && !StagingFolder.isTemporary(entry.path())
                && (alsoKnown.test(entry.path())
                        || includes.includes(entry.path(), entry.kind() == Entry.Kind.FOLDER)
                        || tracked.contains(Entry.join(prefix, entry.path()))
                        || !rules.ignores(Entry.join(prefix, entry.path()), entry.kind() == Entry.Kind.FOLDER));
    }

    /** Returns the tracked paths of the repository and its submodules. Rereads an index only after it has changed. */
    private synchronized Set<String> trackedPaths(Path top) throws IOException {
        Map<String, GitFolder> repositories = GitFolder.withSubmodules(top);
        List<Object> version = new ArrayList<>();
        for (GitFolder git : repositories.values()) {
            Path index = git.own().resolve("index");
            version.add(Files.exists(index) ? Files.readAttributes(index, "unix:ctime,ino,size") : index);
        }
        if (!version.equals(trackedVersion)) {
            Set<String> paths = new HashSet<>();
            for (Map.Entry<String, GitFolder> repository : repositories.entrySet()) {
                repository
                        .getValue()
                        .index()
                        .trackedPaths()
                        .forEach(path -> paths.add(Entry.join(repository.getKey(), path)));
            }
            tracked = paths;
            trackedVersion = version;
        }
        return tracked;
    }

    /** So that commits inside carry the user's name, and `git status` there treats line endings as on the host. */
    private void copyGitSettings(Agent agent) throws InterruptedException {
        String settings = HostGit.usersSettings(root);
        if (!settings.isEmpty()) {
            new GuestFiles(agent)
                    .write(FileWrite.to("~/.config/git/config").appending(true), ("\n" + settings).getBytes(UTF_8));
        }
    }

    boolean composesNames() throws IOException {
        Optional<GitFolder> git = GitFolder.of(topOfRepository());
        return git.isPresent() && git.get().composesNames();
    }

    /** If the folder is part of a larger repository, that repository's rules apply, unless they ignore the folder. */
    private Path topOfRepository() throws IOException {
        for (Path top = root; top != null; top = top.getParent()) {
            Optional<GitFolder> git = GitFolder.of(top);
            if (git.isPresent()) {
                return top.equals(root)
                                || new IgnoreRules(top, generalIgnoreFiles(git))
                                        .ignores(top.relativize(root).toString(), true)
                        ? root
                        : top;
            }
        }
        return root;
    }

    static SandboxException unreadable(IOException cause) {
        return new SandboxException(
                CONFLICT, "The user's workspace could not be read: " + cause + ". Try again.", cause);
    }

    private void pack(Survey survey, TarWriter tar, Checkout checkout) throws IOException {
        HostNames names = new HostNames(this, path -> false);
        try (tar) {
            for (Entry entry : survey.tree().entries()) {
                Entry inGuest = names.inGuest(entry);
                checkout.copied(inGuest, tar.add(inGuest, root.resolve(entry.path())));
            }
            // tar would make the folders that have no entry as its own user, who may be root.
            Set<String> folders = new TreeSet<>(Checkout.foldersAbove(
                    survey.history().keySet().stream().map(Entry::path).toList()));
            survey.tree().entries().forEach(entry -> folders.remove(entry.path()));
            long now = TimeUnit.MILLISECONDS.toNanos(System.currentTimeMillis());
            for (String folder : folders) {
                tar.add(new Entry(folder, Entry.Kind.FOLDER, 0755, 0, now, ""), root);
            }
            for (Map.Entry<Entry, Path> file : survey.history().entrySet()) {
                addHistory(tar, file.getKey(), file.getValue());
            }
        }
    }

    private static void addHistory(TarWriter tar, Entry entry, Path source) throws IOException {
        if (GitFolder.mayHoldCredentials(entry)) {
            byte[] content = GitFolder.withoutCredentials(entry, Files.readAllBytes(source));
            tar.add(entry, new ByteArrayInputStream(content), content.length);
        } else {
            tar.add(entry, source);
        }
    }

    /** Includes the user's global ignore file, which is often the one that excludes .env. */
    private static List<Path> generalIgnoreFiles(Optional<GitFolder> git) throws IOException {
        return Stream.concat(
                        git.stream().map(folder -> folder.common().resolve("info/exclude")),
                        Stream.of(usersGitFile(git, "excludesfile", "ignore")))
                .toList();
    }

    /** The file that a git setting names, or else the default one in the user's git folder. */
    static Path usersGitFile(Optional<GitFolder> git, String setting, String defaultName) throws IOException {
        Pattern line = Pattern.compile("(?im)^\\s*" + setting + "\\s*=\\s*\"?([^\"\\r\\n]+?)\"?\\s*$");
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        Path settingsFolder = Path.of(System.getenv().getOrDefault("XDG_CONFIG_HOME", home + "/.config"), "git");
        Path users = settingsFolder.resolve(defaultName);
        List<Path> configs = new ArrayList<>(List.of(settingsFolder.resolve("config"), Path.of(home, ".gitconfig")));
        git.ifPresent(folder -> configs.add(folder.common().resolve("config")));
        for (Path config : configs) {
            Matcher named =
                    line.matcher(Files.isRegularFile(config) ? new String(Files.readAllBytes(config), UTF_8) : "");
            if (named.find()) {
                users = Path.of(named.group(1).replaceFirst("^~", Matcher.quoteReplacement(home)));
            }
        }
        return users;
    }
}
