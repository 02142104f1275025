package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.Changes;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.files.Entry;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares a child's /workspace with its parent's, and copies files to the parent. */
public final class ChildWorkspace {
    private static final String COLLECTED = "children";

    private ChildWorkspace() {}

    /** The checkout, if the family has one, says what the project ignores. */
    public static Changes diff(Agent parent, Agent child, @Nullable Checkout checkout, List<String> paths)
            throws InterruptedException {
        Predicate<String> selected = Difference.selecting(paths);
        try {
            Predicate<Entry> wanted = checkout == null ? entry -> true : checkout.filter();
            Predicate<String> known = checkout == null ? path -> false : checkout.known();
            GuestTree older = new GuestTree(parent);
            GuestTree newer = new GuestTree(child);
            Map<String, Entry> before =
                    older.list(wanted, known, new UnchangedFolders()).files();
            Map<String, Entry> after =
                    newer.list(wanted, known, new UnchangedFolders()).files();
            List<String> touched = after.values().stream()
                    .filter(entry -> {
                        Entry old = before.get(entry.path());
                        return old != null && entry.kind() == Entry.Kind.FILE && old.resembles(entry);
                    })
                    .map(Entry::path)
                    .toList();
            Map<String, Integer> oldSums = older.checksums(touched);
            Map<String, Integer> newSums = newer.checksums(touched);
            List<Difference> differences = Stream.concat(before.keySet().stream(), after.keySet().stream())
                    .distinct()
                    .sorted()
                    .filter(selected)
                    .map(path -> new Difference(path, before.get(path), after.get(path)))
                    .filter(pair ->
                            differs(pair) || !Objects.equals(oldSums.get(pair.path()), newSums.get(pair.path())))
                    .toList();
            return Patch.of(differences, List.of(), older, newer);
        } catch (IOException e) {
            throw Project.unreadable(e);
        }
    }

    /** Empties the target folder first, or a link from an earlier child could redirect files outside it. */
    public static String collect(Agent parent, Agent child, String name, List<String> paths, Consumer<String> notices)
            throws InterruptedException {
        String folder = GuestLayout.WORKSPACE + "/" + COLLECTED + "/" + name;
        List<String> wanted =
                paths.stream().map(path -> "./" + Difference.relative(path)).toList();
        Archives.run(parent, List.of("rm", "-rf", folder));
        Archives.copy(child, GuestLayout.WORKSPACE, wanted, List.of(), parent, folder, notices);
        return folder;
    }

    private static boolean differs(Difference pair) {
        if (pair.after() == null) {
            // Files that the parent has collected since the fork do not count as deleted by the child.
            return !pair.path().startsWith(COLLECTED + "/");
        }
        return pair.before() == null || !pair.before().resembles(pair.after());
    }
}
