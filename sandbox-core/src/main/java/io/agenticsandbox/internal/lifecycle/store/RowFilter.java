package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which rows a list has. A null component selects everything. */
public record RowFilter(
        @Nullable String tenant,
        @Nullable String namespace,
        @Nullable String family,
        @Nullable String parent,
        Map<String, String> labels) {
    public static final RowFilter ALL = new RowFilter(null, null, null, null, Map.of());

    boolean matches(SandboxStore.Row row) {
        SandboxSpec spec = row.spec();
        return (tenant == null || tenant.equals(spec.tenant().name()))
                && (namespace == null || namespace.equals(spec.namespace()))
                && (family == null || family.equals(spec.family()))
                && (parent == null || parent.equals(spec.parent()))
                && row.status().labels().entrySet().containsAll(labels.entrySet());
    }
}
