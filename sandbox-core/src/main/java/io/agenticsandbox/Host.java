package io.agenticsandbox;

import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/** Diagnoses this machine and prepares it to run sandboxes. */
public interface Host {
    /** Returns a host with these settings, without starting or changing anything. */
    static Host with(Settings settings) {
        return ServiceLoader.load(Factory.class, Host.class.getClassLoader())
                .findFirst()
                .orElseThrow()
                .create(settings);
    }

    /** Probes every runtime, in the order of preference. */
    List<RuntimeReport> diagnose() throws InterruptedException;

    /** Returns the runtime that the settings select on this host. Throws, listing remedies, if there is none. */
    RuntimeReport chooseRuntime() throws InterruptedException;

    /**
     * Builds the configured image for the selected runtime, unless the image is cached.
     *
     * @return where the image is: a path, or a name in Docker
     */
    String buildImage(ImageBuilder builder, Consumer<String> progress) throws InterruptedException;

    /** Lists all tenants' images in the cache folder and in Docker. */
    List<CachedImage> cachedImages() throws InterruptedException;

    /**
     * Removes every form of an image, even if a server is using it. A name without a version matches all versions.
     * Images that were built on the removed image are rebuilt when they are next needed.
     *
     * @return the names of the removed images, at least one
     */
    List<String> removeImage(String name) throws InterruptedException;

    /** Downloads the pinned official Firecracker release into the cache and verifies it, unless it is cached. */
    void installFirecracker(Consumer<String> progress) throws InterruptedException;

    /** Runs a shell in a sandbox of a server that runs on this state folder, and returns the exit code. */
    int shell(String sandbox, Terminal terminal) throws InterruptedException;

    /** Allows more hosts in every server that runs on this state folder, and returns the number of servers. */
    int allow(List<String> hosts);

    /** Returns the tokens of this state folder. Works whether or not a server is running. */
    Tokens tokens();

    /** Opens the sandbox service and returns at once, even if no runtime works. The pool fills in the background. */
    Sandboxes open();

    /** Connects this package to its implementation. For internal use only. */
    interface Factory {
        Host create(Settings settings);
    }
}
