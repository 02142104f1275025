package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends durable sandboxes to one store and the rest to another, and reads both. */
public record RoutingSandboxStore(SandboxStore durable, SandboxStore memory, boolean keepsNames)
        implements SandboxStore {
    /** The durable store goes first, because only it can fail when the versions are right. */
    @Override
    public void commit(List<Change> changes, @Nullable Baseline baseline) {
        List<Change> lasting = new ArrayList<>();
        List<Change> others = new ArrayList<>();
        for (Change change : changes) {
            (change.spec().durable() ? lasting : others).add(change);
        }
        if (!lasting.isEmpty()) {
            durable.commit(lasting, baseline);
        }
        memory.commit(others, baseline);
    }

    @Override
    public List<Row> list(RowFilter filter, Position after, int limit) {
        return Stream.concat(durable.list(filter, after, limit).stream(), memory.list(filter, after, limit).stream())
                .sorted(Comparator.comparing(row -> Position.of(row.spec())))
                .limit(limit)
                .toList();
    }

    @Override
    public List<Row> withRequestKey(ScopedName key) {
        return Stream.concat(durable.withRequestKey(key).stream(), memory.withRequestKey(key).stream())
                .toList();
    }

    @Override
    public Optional<Baseline> baseline(String id) {
        return memory.baseline(id).or(() -> durable.baseline(id));
    }

    @Override
    public boolean uses(String tenant, String imageOrVolume) {
        return memory.uses(tenant, imageOrVolume) || durable.uses(tenant, imageOrVolume);
    }

    @Override
    public boolean isNarrowed(ScopedName name) {
        return (keepsNames ? durable : memory).isNarrowed(name);
    }

    @Override
    public void setNarrowed(ScopedName name, boolean isNarrowed) {
        (keepsNames ? durable : memory).setNarrowed(name, isNarrowed);
    }
}
