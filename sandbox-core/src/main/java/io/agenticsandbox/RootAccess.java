package io.agenticsandbox;

/** Whether sandboxes may use root: sudo, a command's user, and an image's own USER. */
public enum RootAccess {
    /** In VMs, and for a server that is not durable wherever a sandbox's root is not the host's root. */
    AUTO,
    ALLOW,
    DENY
}
