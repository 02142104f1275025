package io.agenticsandbox;

import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Which sandboxes to list, and which page of them. Immutable. */
public final class SandboxQuery implements Cloneable {
    private Map<String, String> labels = Map.of();
    private boolean allNamespaces;
    private @Nullable String parent;
    private int limit = Integer.MAX_VALUE;
    private @Nullable String cursor;

    private SandboxQuery() {}

    /** Every sandbox of the session's own namespace, on one page. */
    public static SandboxQuery all() {
        return new SandboxQuery();
    }

    /** Only the sandboxes that have all these labels. */
    public SandboxQuery withLabels(Map<String, String> value) {
        return with(copy -> copy.labels = Copies.of(value));
    }

    public Map<String, String> labels() {
        return labels;
    }

    /** Includes every namespace that is visible to the session. */
    public SandboxQuery withAllNamespaces(boolean value) {
        return with(copy -> copy.allNamespaces = value);
    }

    public boolean allNamespaces() {
        return allNamespaces;
    }

    /** Only the children of the sandbox with this id. */
    public SandboxQuery withParent(String value) {
        return with(copy -> copy.parent = value);
    }

    public Optional<String> parent() {
        return Optional.ofNullable(parent);
    }

    /** The maximum number of sandboxes on one page. At least 1. */
    public SandboxQuery withLimit(int value) {
        return with(copy -> copy.limit = value);
    }

    public int limit() {
        return limit;
    }

    /** Continues after the page that gave this {@link SandboxPage#nextCursor}. */
    public SandboxQuery withCursor(String value) {
        return with(copy -> copy.cursor = value);
    }

    public Optional<String> cursor() {
        return Optional.ofNullable(cursor);
    }

    private SandboxQuery with(Consumer<SandboxQuery> change) {
        return Copies.changed(super::clone, change);
    }
}
