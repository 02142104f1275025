package io.agenticsandbox.internal.image;

/** The format in which a runtime needs an image. */
public enum ImageFormat {
    /** An image in the Docker engine. */
    DOCKER,
    /** A root file system unpacked in the cache, owned entirely by the server's user. */
    FOLDER,
    /** An unpacked root file system that keeps its owners and modes, mapped to the host's id range for sandboxes. */
    OWNED_FOLDER,
    /** A read-only ext4 file system, for a VM. */
    DISK,
    /** The kernel and initramfs that the kernel image holds. */
    KERNEL
}
