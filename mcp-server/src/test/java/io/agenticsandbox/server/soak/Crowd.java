package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;

/** The clients. They play stories, dealt from a seeded deck, until enough sandboxes have lived. */
final class Crowd {
    private static final int CLIENTS = 32;

    private final Calls calls;
    private final Tally tally;
    private final Random random;
    private final List<Story.Kind> deck = new ArrayList<>();

    Crowd(Calls calls, long seed) {
        this.calls = calls;
        this.tally = calls.tally();
        this.random = new Random(seed);
    }

    /** With no fault at work, not even a coded error is right. */
    void playCalmly(int lifetimes) throws Exception {
        int refusals = tally.refusals();
        int goal = tally.lifetimes() + lifetimes;
        playDuring(() -> await(goal));
        tally.check(
                "no fault at work",
                () -> assertThat(tally.refusals()).as("refusals; %s", tally).isEqualTo(refusals));
    }

    /** Returns when the events are over, and every story has been played to its end. */
    void playDuring(Eventually.Check events) throws Exception {
        AtomicBoolean over = new AtomicBoolean();
        try (ExecutorService clients = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int client = 0; client < CLIENTS; client++) {
                clients.execute(() -> {
                    while (!over.get()) {
                        playOne();
                    }
                });
            }
            try {
                events.run();
            } finally {
                over.set(true);
            }
        }
    }

    /** Waits for as long as the count of lifetimes keeps rising. */
    void await(int goal) throws Exception {
        while (tally.lifetimes() < goal) {
            int before = tally.lifetimes();
            Eventually.holds(
                    Calls.HANG,
                    () -> assertThat(tally.lifetimes()).as("progress").isGreaterThan(Math.min(before, goal - 1)));
        }
    }

    private void playOne() {
        Story.Kind kind = deal();
        Story story = new Story(calls, "n" + Long.toHexString(random.nextLong()));
        try {
            story.play(kind);
        } catch (Refused allowed) {
            // An ephemeral call is not repeated, and has been counted.
        } catch (Exception | AssertionError e) {
            tally.fail(kind + " " + story.nonce(), e);
        }
    }

    private synchronized Story.Kind deal() {
        if (deck.isEmpty()) {
            for (Story.Kind kind : Story.Kind.values()) {
                deck.addAll(Collections.nCopies(kind.weight, kind));
            }
            Collections.shuffle(deck, random);
        }
        return deck.removeLast();
    }
}
