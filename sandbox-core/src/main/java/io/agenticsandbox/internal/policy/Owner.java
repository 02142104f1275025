package io.agenticsandbox.internal.policy;

import io.agenticsandbox.Tenant;

/** A tenant and one of its namespaces. An empty namespace means the whole tenant. */
public record Owner(String tenant, String namespace) {
    public static final Owner OPERATOR = new Owner(Tenant.OPERATOR.name(), "");

    public boolean sees(Owner other) {
        return tenant.equals(other.tenant) && (namespace.isEmpty() || namespace.equals(other.namespace));
    }
}
