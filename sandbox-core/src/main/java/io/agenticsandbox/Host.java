package io.agenticsandbox;

import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/** This machine as a place for sandboxes: what works on it, and how to prepare it. */
public interface Host {
    /** Starts nothing and changes nothing. */
    static Host with(Settings settings) {
        return ServiceLoader.load(Factory.class, Host.class.getClassLoader())
                .findFirst()
                .orElseThrow()
                .create(settings);
    }

    /** Probes every runtime, in the order of preference. */
    List<RuntimeReport> diagnose() throws InterruptedException;

    /** The runtime that the settings lead to here. Throws, with the remedies, if there is none. */
    RuntimeReport chooseRuntime() throws InterruptedException;

    /**
     * Builds the settings' image for the runtime that they lead to, unless it is cached.
     *
     * @return where the image is: a path, or a name in Docker
     */
    String buildImage(ImageBuilder builder, Consumer<String> progress) throws InterruptedException;

    /** What the cache folder and Docker hold, of every tenant. */
    List<CachedImage> cachedImages() throws InterruptedException;

    /**
     * Removes every form of an image, even from under a server that uses it. A name without its version means all
     * versions. The images that were built on it are built again when they are next needed.
     *
     * @return the names of those removed, at least one
     */
    List<String> removeImage(String name) throws InterruptedException;

    /** Downloads the pinned official release of Firecracker into the cache and verifies it, unless it is there. */
    void installFirecracker(Consumer<String> progress) throws InterruptedException;

    /** Runs a shell in a sandbox of a server that runs on this state folder, and gives its exit code. */
    int shell(String sandbox, Terminal terminal) throws InterruptedException;

    /** Allows more hosts in the servers that run on this state folder, and gives their number. */
    int allow(List<String> hosts);

    /** Those of this state folder, whether or not a server runs. */
    Tokens tokens();

    /** Returns at once, even where no runtime works. The pool fills in the background. */
    Sandboxes open();

    /** How this package finds its implementation. Not for users. */
    interface Factory {
        Host create(Settings settings);
    }
}
