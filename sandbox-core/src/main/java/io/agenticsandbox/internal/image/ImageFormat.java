package io.agenticsandbox.internal.image;

/** What a runtime needs an image to be. */
public enum ImageFormat {
    /** An image in the Docker engine. */
    DOCKER,
    /** A root file system unpacked in the cache. */
    FOLDER,
    /** A read-only ext4 file system, for a VM. */
    DISK,
    /** The kernel and initramfs that the kernel image holds. */
    KERNEL
}
