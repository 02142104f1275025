package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The rows of sandboxes that end with their server. */
public final class MemorySandboxStore implements SandboxStore {
    private final NavigableMap<Position, Row> rows = new TreeMap<>();
    private final Set<ScopedName> names = new HashSet<>();
    private final Set<ScopedName> narrowedNames = new HashSet<>();
    private final Map<String, Baseline> baselines = new HashMap<>();
    private final Map<String, Integer> baselineUsers = new HashMap<>();

    @Override
    public synchronized void commit(List<Change> changes, @Nullable Baseline baseline) {
        for (Change change : changes) {
            Row row = rows.get(Position.of(change.spec()));
            if ((row == null ? 0 : row.status().version()) != change.before().version()) {
                throw SandboxStore.staleVersion(change.spec().id());
            }
            if (row == null
                    && change.spec().name() != null
                    && names.contains(change.spec().scopedName())) {
                throw SandboxStore.nameTaken(change.spec().name());
            }
        }
        for (Change change : changes) {
            write(change, baseline);
        }
    }

    @Override
    public synchronized List<Row> list(RowFilter filter, Position after, int limit) {
        return rows.tailMap(after, false).values().stream()
                .filter(filter::matches)
                .limit(limit)
                .toList();
    }

    @Override
    public synchronized List<Row> withRequestKey(ScopedName key) {
        return rows.values().stream()
                .filter(row -> {
                    SandboxSpec.Request request = row.spec().request();
                    return request != null
                            && key.name().equals(request.key())
                            && key.owner().equals(row.spec().owner());
                })
                .toList();
    }

    @Override
    public synchronized Optional<Baseline> baseline(String id) {
        return Optional.ofNullable(baselines.get(id));
    }

    @Override
    public synchronized boolean uses(String tenant, String imageOrVolume) {
        return rows.values().stream()
                .map(Row::spec)
                .filter(spec -> spec.tenant().name().equals(tenant))
                .anyMatch(spec -> spec.image().equals(imageOrVolume)
                        || spec.volumes().stream()
                                .anyMatch(volume -> volume.storage().equals(imageOrVolume)));
    }

    @Override
    public synchronized boolean isNarrowed(ScopedName name) {
        return narrowedNames.contains(name);
    }

    @Override
    public synchronized void setNarrowed(ScopedName name, boolean isNarrowed) {
        if (isNarrowed) {
            narrowedNames.add(name);
        } else {
            narrowedNames.remove(name);
        }
    }

    private void write(Change change, @Nullable Baseline baseline) {
        SandboxSpec spec = change.spec();
        if (change.after().deletionReason().isPresent()) {
            rows.remove(Position.of(spec));
            names.remove(spec.scopedName());
        } else {
            rows.put(Position.of(spec), new Row(spec, change.after().stored(), ""));
            Optional.ofNullable(spec.scopedName()).ifPresent(names::add);
            for (String id : change.after().baselineIds()) {
                baselineUsers.merge(id, 1, Integer::sum);
                if (baseline != null && baseline.id().equals(id)) {
                    baselines.putIfAbsent(id, baseline);
                }
            }
        }
        for (String id : change.before().baselineIds()) {
            if (baselineUsers.computeIfPresent(id, (unused, users) -> users == 1 ? null : users - 1) == null) {
                baselines.remove(id);
            }
        }
    }
}
