package io.agenticsandbox;

import java.time.Instant;
import java.util.List;

/**
 * The secrets of one tenant and namespace. A value can be written and never read. A sandbox that starts afterwards
 * gets a variable with a placeholder, which the gateway replaces in requests to the secret's hosts.
 */
public interface TenantSecrets {
    /** A secret's readable metadata. */
    record Info(String name, List<String> hosts, Instant updatedAt) {}

    /** Creates a secret, or replaces its value and hosts. The name is that of the variable. */
    Info put(String name, SecretValue value, List<String> hosts);

    List<Info> list();

    void delete(String name);
}
