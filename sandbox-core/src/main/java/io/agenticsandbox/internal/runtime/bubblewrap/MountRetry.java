package io.agenticsandbox.internal.runtime.bubblewrap;

import java.io.IOException;

/**
 * Starts bwrap again if a mount of the host vanished while it set up. bwrap lists the mounts below a bind and then remounts
 * each, so a Docker container that ends at that moment fails it. Nothing has run inside by then.
 */
final class MountRetry {
    private static final int MAX_TRIES = 3;

    interface Start<T> {
        T run() throws IOException, InterruptedException;
    }

    private MountRetry() {}

    static <T> T of(Start<T> start) throws IOException, InterruptedException {
        for (int tries = 1; ; tries++) {
            try {
                return start.run();
            } catch (IOException e) {
                if (tries == MAX_TRIES || !String.valueOf(e.getMessage()).contains("Unable to apply mount flags")) {
                    throw e;
                }
            }
        }
    }
}
