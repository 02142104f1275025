package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** A sandbox's /workspace as its agent describes it. Every name is checked, since it may become a path on the host. */
record GuestTree(Agent agent) implements Patch.Side {
    private static final Duration MAX_STEP_TIME = Duration.ofMinutes(5);
    private static final long MAX_LISTING_BYTES = 128L << 20;
    private static final int MAX_PATH_LENGTH = 1000;
    private static final int AT_ONCE = 1000;
    private static final int MAX_VERSION_LENGTH = 100;

    /** Names that tools generate when they run, whether or not the project ignores them. */
    static final Set<String> LITTER =
            Set.of(".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".venv");

    /**
     * @param files the files and links, by path
     * @param skipped the folders that are unchanged, whose files are not among those
     */
    record Listing(Map<String, Entry> files, Set<String> skipped, Map<String, UnchangedFolders.Folder> folders) {}

    /** Lists the tree. Includes {@link #LITTER} entries only if their paths are already known. */
    Listing list(Predicate<Entry> wanted, Predicate<String> known, UnchangedFolders unchanged)
            throws InterruptedException {
        Predicate<Entry> counts =
                entry -> (!LITTER.contains(entry.path().substring(entry.path().lastIndexOf('/') + 1))
                                || known.test(entry.path()))
                        && wanted.test(entry);
        Listing listing = new Listing(new HashMap<>(), new HashSet<>(), new HashMap<>());
        Deque<String> waiting = new ArrayDeque<>(List.of(""));
        AtomicLong received = new AtomicLong();
        while (!waiting.isEmpty()) {
            Map<String, String> held = new HashMap<>();
            while (!waiting.isEmpty() && held.size() < AT_ONCE) {
                String folder = waiting.remove();
                held.put(
                        folder,
                        unchanged
                                .get(folder)
                                .map(UnchangedFolders.Folder::version)
                                .orElse(""));
            }
            List<Entry> entries = new ArrayList<>();
            JsonObject versions = readFolders(held, received, entries::add);
            for (String folder : held.keySet()) {
                String version = Clip.of(versions.text(folder)).within(MAX_VERSION_LENGTH);
                if (!version.isEmpty()) {
                    listing.folders().put(folder, new UnchangedFolders.Folder(version, new ArrayList<>()));
                    unchanged
                            .get(folder)
                            .filter(old -> old.version().equals(version))
                            .ifPresent(old -> {
                                listing.skipped().add(folder);
                                entries.addAll(old.otherEntries());
                            });
                }
            }
            for (Entry entry : entries) {
                boolean isWanted = counts.test(entry);
                if (isWanted && entry.kind() != Entry.Kind.FOLDER) {
                    listing.files().put(entry.path(), entry);
                    continue;
                }
                Optional.ofNullable(listing.folders().get(UnchangedFolders.folderOf(entry.path())))
                        .ifPresent(folder -> folder.otherEntries().add(entry));
                if (isWanted) {
                    waiting.add(entry.path());
                }
            }
        }
        return listing;
    }

    Map<String, Integer> checksums(List<String> paths) throws InterruptedException {
        Map<String, Integer> sums = new HashMap<>();
        for (int start = 0; start < paths.size(); start += AT_ONCE) {
            List<String> some = paths.subList(start, Math.min(paths.size(), start + AT_ONCE));
            List<?> answers = agent.call(
                            Agent.request("checksum_files").put("paths", some),
                            MAX_STEP_TIME,
                            null,
                            Agent.Receiver.NONE)
                    .list("sums");
            for (int index = 0; index < Math.min(some.size(), answers.size()); index++) {
                sums.put(some.get(index), answers.get(index) instanceof Number sum ? sum.intValue() : 0);
            }
        }
        return sums;
    }

    @Override
    public byte[] read(Entry file) throws InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        download(file, content);
        return content.toByteArray();
    }

    /** A file that is no longer as it was listed is a conflict. */
    void download(Entry file, OutputStream target) throws InterruptedException {
        try {
            if (!new GuestFiles(agent).download(GuestLayout.WORKSPACE + "/" + file.path(), target, file.size())) {
                return;
            }
        } catch (SandboxException e) {
            if (e.code() != TOO_LARGE) {
                throw e;
            }
        }
        throw new SandboxException(
                CONFLICT, quote(file.path()) + " is being written. Stop what writes it, and try again.");
    }

    /** Gives the folders' present versions. The entries of a folder that still has the held one are not sent. */
    private JsonObject readFolders(Map<String, String> held, AtomicLong received, Consumer<Entry> entries)
            throws InterruptedException {
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        JsonObject answer = agent.call(
                Agent.request("list_folders").put("folders", held.keySet()).put("versions", held),
                MAX_STEP_TIME,
                null,
                frame -> {
                    if (received.addAndGet(frame.payload().length) > MAX_LISTING_BYTES) {
                        throw new SandboxException(
                                TOO_LARGE, "/workspace has too many files to compare. Delete what was generated.");
                    }
                    lines.write(frame.payload());
                });
        lines.toString(UTF_8).lines().forEach(line -> entries.accept(entry(line, held.keySet())));
        return answer.object("versions");
    }

    static Entry entry(String line, Set<String> folders) {
        try {
            JsonObject facts = JsonObject.of(Json.parse(line));
            String name = facts.text("name");
            String path = Entry.join(facts.text("folder"), name);
            if (!folders.contains(facts.text("folder"))
                    || name.matches("\\.{0,2}")
                    || name.contains("/")
                    || name.contains("\0")
                    || path.length() > MAX_PATH_LENGTH) {
                throw new IOException(quote(path) + " is no path to compare");
            }
            return new Entry(
                    path,
                    Entry.Kind.valueOf(facts.text("kind").toUpperCase(Locale.ROOT)),
                    facts.integer("mode").orElse(0L).intValue() & 0777,
                    Math.max(0, facts.integer("size").orElse(0L)),
                    facts.integer("time").orElse(0L),
                    facts.text("target"));
        } catch (IOException | IllegalArgumentException e) {
            throw new SandboxException(
                    INTERNAL,
                    "The sandbox's list of files cannot be used: "
                            + Clip.of(String.valueOf(e.getMessage())).within(200),
                    e);
        }
    }
}
