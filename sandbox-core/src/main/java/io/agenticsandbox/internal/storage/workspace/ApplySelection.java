package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.PartialApply;
import io.agenticsandbox.internal.agent.files.Entry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The changes that a partial apply will still write, and the reasons for those that it dropped. */
final class ApplySelection {
    private final NavigableMap<String, Difference> remaining = new TreeMap<>();
    private final List<PartialApply.Skipped> skipped = new ArrayList<>();
    private final Map<Long, List<String>> deletionsBySize = new HashMap<>();

    ApplySelection(List<Difference> changes) {
        for (Difference change : changes) {
            remaining.put(change.path(), change);
            if (change.after() == null) {
                deletionsBySize
                        .computeIfAbsent(requireNonNull(change.before()).size(), size -> new ArrayList<>())
                        .add(change.path());
            }
        }
    }

    List<Difference> remaining() {
        return List.copyOf(remaining.values());
    }

    List<PartialApply.Skipped> skipped() {
        return skipped;
    }

    /** Drops the refused changes, and returns whether there were any. */
    boolean drop(RefusedChanges refusal) {
        int before = remaining.size();
        for (String path : refusal.paths()) {
            // "0" is the character after "/".
            Map<String, Difference> inside = path.isEmpty() ? remaining : remaining.subMap(path + "/", path + "0");
            Stream.concat(Stream.of(path), List.copyOf(inside.keySet()).stream())
                    .forEach(one -> drop(one, String.valueOf(refusal.getMessage())));
        }
        return remaining.size() < before;
    }

    /** Dropping a new file also drops deletions of the same size: half a rename would delete the user's only copy. */
    private void drop(String path, String reason) {
        Difference change = remaining.remove(path);
        if (change == null) {
            return;
        }
        skipped.add(new PartialApply.Skipped(path, reason + "."));
        Entry added = change.before() == null ? change.after() : null;
        if (added != null && added.kind() == Entry.Kind.FILE && added.size() > 0) {
            Optional.ofNullable(deletionsBySize.remove(added.size()))
                    .orElse(List.of())
                    .forEach(deleted -> drop(deleted, "It may have been renamed to " + quote(path)));
        }
    }
}
