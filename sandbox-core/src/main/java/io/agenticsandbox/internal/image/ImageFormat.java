package io.agenticsandbox.internal.image;

/** What a runtime needs an image to be. */
public enum ImageFormat {
    /** An image in the Docker engine. */
    DOCKER,
    /** A root file system unpacked in the cache, all of it the server's user's. */
    FOLDER,
    /** The same with its owners and modes, in the host's range of ids for sandboxes. */
    OWNED_FOLDER,
    /** A read-only ext4 file system, for a VM. */
    DISK,
    /** The kernel and initramfs that the kernel image holds. */
    KERNEL
}
