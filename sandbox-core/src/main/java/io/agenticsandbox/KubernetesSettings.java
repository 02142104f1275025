package io.agenticsandbox;

import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The operator's settings for the Kubernetes runtime, which uses the same cluster as kubectl. Immutable. */
public final class KubernetesSettings implements Cloneable {
    private @Nullable String context;
    private @Nullable String namespace;
    private @Nullable String runtimeClass;
    private @Nullable String storageClass;
    private @Nullable String registry;
    private int reservedPercent = 10;

    private KubernetesSettings() {}

    public static KubernetesSettings defaults() {
        return new KubernetesSettings();
    }

    /** A context of the kubeconfig, in place of the current one. */
    public KubernetesSettings withContext(String value) {
        return with(copy -> copy.context = value);
    }

    public Optional<String> context() {
        return Optional.ofNullable(context);
    }

    /** The namespace for Pods, in place of the context's namespace. */
    public KubernetesSettings withNamespace(String value) {
        return with(copy -> copy.namespace = value);
    }

    public Optional<String> namespace() {
        return Optional.ofNullable(namespace);
    }

    public KubernetesSettings withRuntimeClass(String value) {
        return with(copy -> copy.runtimeClass = value);
    }

    public Optional<String> runtimeClass() {
        return Optional.ofNullable(runtimeClass);
    }

    /** For volumes and preserved sandboxes, in place of the cluster's default. */
    public KubernetesSettings withStorageClass(String value) {
        return with(copy -> copy.storageClass = value);
    }

    public Optional<String> storageClass() {
        return Optional.ofNullable(storageClass);
    }

    /** The registry prefix, before the slash, of this project's images. If unset, the nodes must have the images. */
    public KubernetesSettings withRegistry(String value) {
        return with(copy -> copy.registry = value.replaceFirst("/+$", ""));
    }

    public Optional<String> registry() {
        return Optional.ofNullable(registry);
    }

    /** How much of a sandbox's processors and memory its Pod requests. */
    public KubernetesSettings withReservedPercent(int value) {
        return with(copy -> copy.reservedPercent = value);
    }

    public int reservedPercent() {
        return reservedPercent;
    }

    private KubernetesSettings with(Consumer<KubernetesSettings> change) {
        return Copies.changed(super::clone, change);
    }
}
