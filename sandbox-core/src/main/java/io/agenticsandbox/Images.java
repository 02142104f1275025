package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The images that a tenant has built. */
public interface Images {
    /** How far a build has come. */
    enum State {
        BUILDING,
        READY,
        FAILED,
        /** Gone from the cache. It is built again when it is needed. */
        ABSENT;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The id follows from the recipe, and is what a sandbox names as its image. */
    record Info(String id, String base, int steps, State state, Optional<String> error, Instant createdAt) {}

    /** Returns at once. Builds nothing if the image is there or under way. An empty base is the server's image. */
    Info build(ImageRecipe recipe);

    /** Stores a sandbox's files and its changes to the system, and then builds an image of them as {@link #build} does. */
    Info save(String sandbox) throws InterruptedException;

    List<Info> list();

    Info get(String id);

    /** The latest build's output, which ends with the build. */
    Feed log(String id);

    /** A conflict while it is being built, or a sandbox has it. */
    void delete(String id) throws InterruptedException;
}
