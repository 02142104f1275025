package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.policy.StoredTenant;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What was asked for when a sandbox was created. It never changes. A server computes the sandbox's effective rights from
 * this and its own flags, and does not store them. The components' names are part of the stored format.
 *
 * @param name empty for the default sandbox of a namespace, and null for an unnamed one
 * @param family the id of its topmost ancestor, or its own
 * @param madeInside code inside another sandbox created it
 * @param copied its first start must be from a saved state
 * @param durable it is in the database, and outlasts the server
 * @param imageVersion null if the image cannot be pinned, and for a sandbox of the first release
 * @param rights each narrowing below the operator's rights
 * @param narrowed it has fewer rights than a new sandbox of its tenant would
 * @param integrations null for the server's own
 * @param account null for the image's user
 * @param startCommand a bash line that runs at each start
 */
public record SandboxSpec(
        String id,
        Instant createdAt,
        StoredTenant tenant,
        String namespace,
        @Nullable String name,
        @Nullable String parent,
        String family,
        boolean madeInside,
        boolean copied,
        @Nullable Request request,
        boolean ephemeral,
        boolean preserve,
        boolean durable,
        List<Integer> ingress,
        RuntimeKind runtime,
        String image,
        @Nullable String imageVersion,
        int vcpu,
        long memory,
        long disk,
        boolean gpu,
        List<Volume> volumes,
        Map<String, String> env,
        List<Rights.Level> rights,
        boolean narrowed,
        @Nullable List<IntegrationChoices.Stored> integrations,
        @Nullable String account,
        @Nullable String startCommand) {
    /** The idempotency key of a launch, and the digest of its body. */
    public record Request(@Nullable String key, String digest) {}

    public record Volume(String name, String storage, String path, long size, boolean readOnly) {}

    /** This spec with the size that the status gives it. */
    public SandboxSpec sizedBy(SandboxStatus status) {
        SandboxStatus.Size size = status.size();
        return size == null
                ? this
                : new SandboxSpec(
                        id,
                        createdAt,
                        tenant,
                        namespace,
                        name,
                        parent,
                        family,
                        madeInside,
                        copied,
                        request,
                        ephemeral,
                        preserve,
                        durable,
                        ingress,
                        runtime,
                        image,
                        imageVersion,
                        size.vcpu(),
                        size.memory(),
                        size.disk(),
                        gpu,
                        volumes,
                        env,
                        rights,
                        narrowed,
                        integrations,
                        account,
                        startCommand);
    }

    public Owner owner() {
        return new Owner(tenant.name(), namespace);
    }

    /** Null if it is unnamed. */
    public @Nullable ScopedName scopedName() {
        return name == null ? null : new ScopedName(owner(), name);
    }

    /** True if its caller was answered before its first start. Any other sandbox is deleted if that start fails. */
    public boolean launched() {
        return request != null && !copied;
    }
}
