package io.agenticsandbox.internal.policy;

import io.agenticsandbox.Settings;

/**
 * Decides whether a server's sandboxes may use root. Each method returns the refusal, or an empty string if allowed.
 */
public final class RootPolicy {
    /** The privileges that a sandbox's root has on the user's machine. */
    public enum Exposure {
        /** The sandbox has its own kernel. */
        VM,
        /** An unprivileged user of the host, or root of an engine's own VM. */
        CONFINED,
        /** The host's root, with few capabilities. */
        HOST_ROOT
    }

    private RootPolicy() {}

    public static String refusal(Settings settings, Exposure exposure) {
        String remedy = " The operator can allow it with --root allow.";
        return switch (settings.root()) {
            case ALLOW -> "";
            case DENY -> "This server gives sandboxes no root (--root deny)." + remedy;
            case AUTO ->
                exposure == Exposure.HOST_ROOT
                        ? "This server gives sandboxes no root, because root in its containers is root on their host."
                                + remedy
                        : exposure == Exposure.CONFINED && settings.durable()
                                ? "A shared server gives root only to virtual machines." + remedy
                                : "";
        };
    }

    /** Checks one sandbox's rights, on a server that allows root. */
    public static String refusal(Rights rights) {
        return rights.offers(Rights.ROOT)
                ? ""
                : "This sandbox was not given the capability root. Its parent, profile or spec must list it, and the server's --root must allow it.";
    }
}
