package io.agenticsandbox;

import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A service that sandboxes use through a bridge, which keeps its credentials on the host. Immutable. */
public final class Integration implements Cloneable {
    /** The kind of service. A type's label is also the name of the capability that a sandbox needs to use it. */
    public enum Type {
        GIT,
        S3,
        NATS;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Type type;
    private final URI endpoint;
    private @Nullable String user;
    private @Nullable SecretValue secret;
    private @Nullable SecretValue sessionToken;
    private @Nullable Path sshKey;
    private @Nullable Path knownHosts;
    private List<String> allowedRepos = List.of();
    private boolean readOnly;
    private String region = "us-east-1";
    private String bucket = "";
    private String prefix = "";
    private String mount = "";
    private String name = "";

    private Integration(Type type, URI endpoint) {
        this.type = type;
        this.endpoint = endpoint;
    }

    /**
     * The scheme is https or http, for git also ssh, and for NATS nats or tls. The endpoint may be a private address.
     */
    public static Integration of(Type type, URI endpoint) {
        return new Integration(type, endpoint);
    }

    public Type type() {
        return type;
    }

    public URI endpoint() {
        return endpoint;
    }
    /** For git and NATS, the user's name. For S3, the access key. */
    public Integration withUser(String value) {
        return with(copy -> copy.user = value);
    }

    public Optional<String> user() {
        return Optional.ofNullable(user);
    }

    /** For git, a token. For S3, the secret key. For NATS, the user's password, or without a user a token. */
    public Integration withSecret(SecretValue value) {
        return with(copy -> copy.secret = value);
    }

    public Optional<SecretValue> secret() {
        return Optional.ofNullable(secret);
    }

    /** For S3. */
    public Integration withSessionToken(SecretValue value) {
        return with(copy -> copy.sessionToken = value);
    }

    public Optional<SecretValue> sessionToken() {
        return Optional.ofNullable(sessionToken);
    }

    /** For git over ssh. */
    public Integration withSshKey(Path value) {
        return with(copy -> copy.sshKey = value.toAbsolutePath().normalize());
    }

    public Optional<Path> sshKey() {
        return Optional.ofNullable(sshKey);
    }

    /** For git over ssh. Defaults to the known hosts of the user who runs the server. */
    public Integration withKnownHosts(Path value) {
        return with(copy -> copy.knownHosts = value.toAbsolutePath().normalize());
    }

    public Optional<Path> knownHosts() {
        return Optional.ofNullable(knownHosts);
    }

    /** For git: patterns such as github.com/acme/*, in which a star stands for one part of the path. */
    public Integration withAllowedRepos(List<String> value) {
        return with(copy -> copy.allowedRepos = List.copyOf(value));
    }

    public List<String> allowedRepos() {
        return allowedRepos;
    }

    /** For git and S3. */
    public Integration withReadOnly(boolean value) {
        return with(copy -> copy.readOnly = value);
    }

    public boolean readOnly() {
        return readOnly;
    }

    /** For S3. */
    public Integration withRegion(String value) {
        return with(copy -> copy.region = value);
    }

    public String region() {
        return region;
    }

    /** For S3. */
    public Integration withBucket(String value) {
        return with(copy -> copy.bucket = value);
    }

    public String bucket() {
        return bucket;
    }

    /** For S3: the prefix that every object key starts with. */
    public Integration withPrefix(String value) {
        return with(copy -> copy.prefix = value);
    }

    public String prefix() {
        return prefix;
    }

    /** The name by which a sandbox's spec selects this integration. */
    public Integration withName(String value) {
        return with(copy -> copy.name = value);
    }

    public String name() {
        return name;
    }

    /** For S3: the folder in which sandboxes find the objects under the prefix as files. */
    public Integration withMount(String value) {
        return with(copy -> copy.mount = value);
    }

    /** Returns the mount folder, or an empty string if there is none. */
    public String mount() {
        return mount;
    }

    private Integration with(Consumer<Integration> change) {
        return Copies.changed(super::clone, change);
    }
}
