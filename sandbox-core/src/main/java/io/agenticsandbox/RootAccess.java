package io.agenticsandbox;

/** Whether sandboxes may use root: sudo, a command's user, and an image's own USER. */
public enum RootAccess {
    /** Allows root in VMs. A non-durable server also allows it wherever a sandbox's root is not the host's root. */
    AUTO,
    ALLOW,
    DENY
}
