package io.agenticsandbox.server.testing;

import java.time.Duration;

/** Waits for what another process does in its own time. */
public final class Eventually {
    public interface Check {
        void run() throws Exception;
    }

    private Eventually() {}

    public static void holds(Duration patience, Check check) throws Exception {
        long deadline = System.nanoTime() + patience.toNanos();
        while (true) {
            try {
                check.run();
                return;
            } catch (AssertionError notYet) {
                if (System.nanoTime() > deadline) {
                    throw notYet;
                }
                Thread.sleep(50);
            }
        }
    }

    public static void holds(Check check) throws Exception {
        holds(Duration.ofMinutes(2), check);
    }
}
