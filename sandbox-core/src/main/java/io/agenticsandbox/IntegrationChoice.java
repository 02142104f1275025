package io.agenticsandbox;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Selects one of the operator's integrations for a sandbox, and may narrow it. Immutable. */
public final class IntegrationChoice implements Cloneable {
    private final Integration.Type type;
    private @Nullable String credentials;
    private @Nullable String endpoint;
    private List<String> allowedRepos = List.of();
    private String bucket = "";
    private String prefix = "";
    private String mount = "";
    private boolean readOnly = false;

    private IntegrationChoice(Integration.Type type) {
        this.type = type;
    }

    public static IntegrationChoice of(Integration.Type type) {
        return new IntegrationChoice(type);
    }

    public Integration.Type type() {
        return type;
    }

    /** The integration's name. */
    public IntegrationChoice withCredentials(String value) {
        return with(copy -> copy.credentials = value);
    }

    public Optional<String> credentials() {
        return Optional.ofNullable(credentials);
    }

    /** The integration's host and port. */
    public IntegrationChoice withEndpoint(String value) {
        return with(copy -> copy.endpoint = value);
    }

    public Optional<String> endpoint() {
        return Optional.ofNullable(endpoint);
    }

    /** Narrows the repositories. Any setting that is left empty keeps the operator's value. */
    public IntegrationChoice withAllowedRepos(List<String> value) {
        return with(copy -> copy.allowedRepos = List.copyOf(value));
    }

    public List<String> allowedRepos() {
        return allowedRepos;
    }

    public IntegrationChoice withBucket(String value) {
        return with(copy -> copy.bucket = value);
    }

    public String bucket() {
        return bucket;
    }

    public IntegrationChoice withPrefix(String value) {
        return with(copy -> copy.prefix = value);
    }

    public String prefix() {
        return prefix;
    }

    public IntegrationChoice withReadOnly(boolean value) {
        return with(copy -> copy.readOnly = value);
    }

    public boolean readOnly() {
        return readOnly;
    }

    /** For S3: the folder in which the sandbox finds the objects under the prefix as files. */
    public IntegrationChoice withMount(String value) {
        return with(copy -> copy.mount = value);
    }

    /** Returns the mount folder, or an empty string if there is none. */
    public String mount() {
        return mount;
    }

    private IntegrationChoice with(Consumer<IntegrationChoice> change) {
        return Copies.changed(super::clone, change);
    }
}
