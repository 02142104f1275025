package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The images that a tenant has built. */
public interface Images {
    /** The state of an image's build. */
    enum State {
        BUILDING,
        READY,
        FAILED,
        /** The image is no longer in the cache, and is rebuilt when needed. */
        ABSENT;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A built image. The id is derived from the recipe, and is the image name to use when creating a sandbox. */
    record Info(String id, String base, int steps, State state, Optional<String> error, Instant createdAt) {}

    /**
     * Starts a build and returns at once. Builds nothing if the image exists or is being built. An empty base means
     * the server's image.
     */
    Info build(ImageRecipe recipe);

    /**
     * Stores a sandbox's files and its changes to the system, and then builds an image of them as {@link #build} does.
     */
    Info save(String sandbox) throws InterruptedException;

    List<Info> list();

    Info get(String id);

    /** Returns the latest build's output. The feed ends when the build does. */
    Feed log(String id);

    /** Deletes an image. Fails with {@code conflict} while the image is being built or a sandbox uses it. */
    void delete(String id) throws InterruptedException;
}
