package io.agenticsandbox.internal.runtime;

/**
 * A volume in a sandbox. The runtime makes it at its first use.
 *
 * @param storage the name that the runtime keeps it under
 * @param tenant whose it is. One tenant's volumes can be used together.
 */
public record Attachment(String name, String storage, String tenant, String path, long sizeBytes, boolean readOnly) {}
