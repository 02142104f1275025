package io.agenticsandbox;

import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The owner of sandboxes, volumes and images, and the limits that apply to its callers. Immutable. */
public final class Tenant implements Cloneable {
    /** Whoever runs the server. Only this tenant's sandboxes get the host's files. */
    public static final Tenant OPERATOR = new Tenant("operator");

    private final String name;
    private @Nullable String tokenId;
    private @Nullable String profile;
    private @Nullable Long maxSandboxes;
    private @Nullable Long maxMemoryBytes;
    private @Nullable Long maxDiskBytes;
    private @Nullable Long requestsASecond;

    private Tenant(String name) {
        this.name = name;
    }

    public static Tenant named(String name) {
        return new Tenant(name);
    }

    public String name() {
        return name;
    }

    public boolean isOperator() {
        return name.equals(OPERATOR.name);
    }

    /** The id of the token that the caller presented, for the audit log. */
    public Tenant withTokenId(String value) {
        return with(copy -> copy.tokenId = value);
    }

    public Optional<String> tokenId() {
        return Optional.ofNullable(tokenId);
    }

    /** One of the operator's profiles, which each new sandbox stays within. */
    public Tenant withProfile(String value) {
        return with(copy -> copy.profile = value);
    }

    public Optional<String> profile() {
        return Optional.ofNullable(profile);
    }

    /** Limits the number of sandboxes, including stopped sandboxes. */
    public Tenant withMaxSandboxes(Long value) {
        return with(copy -> copy.maxSandboxes = value);
    }

    public Optional<Long> maxSandboxes() {
        return Optional.ofNullable(maxSandboxes);
    }

    /** Limits the total memory size of the running sandboxes. */
    public Tenant withMaxMemoryBytes(Long value) {
        return with(copy -> copy.maxMemoryBytes = value);
    }

    public Optional<Long> maxMemoryBytes() {
        return Optional.ofNullable(maxMemoryBytes);
    }

    /** Limits the total size of all disks and volumes. */
    public Tenant withMaxDiskBytes(Long value) {
        return with(copy -> copy.maxDiskBytes = value);
    }

    public Optional<Long> maxDiskBytes() {
        return Optional.ofNullable(maxDiskBytes);
    }

    /** Limits the average request rate. A burst may hold one second's worth of requests. */
    public Tenant withRequestsASecond(Long value) {
        return with(copy -> copy.requestsASecond = value);
    }

    public Optional<Long> requestsASecond() {
        return Optional.ofNullable(requestsASecond);
    }

    private Tenant with(Consumer<Tenant> change) {
        return Copies.changed(super::clone, change);
    }
}
