package io.agenticsandbox.server.soak;

import io.agenticsandbox.server.testing.Eventually;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;

/** The figures of a run, and all that went wrong in it. */
final class Tally {
    private final Map<String, Integer> counts = new ConcurrentSkipListMap<>();
    private final Set<String> sandboxes = ConcurrentHashMap.newKeySet();
    private final Queue<String> failures = new ConcurrentLinkedQueue<>();
    private final AtomicInteger refusals = new AtomicInteger();

    void add(String what, int number) {
        counts.merge(what, number, Integer::sum);
    }

    int count(String what) {
        return counts.getOrDefault(what, 0);
    }

    /** A lifetime counts only once its sandbox has given a right answer. */
    void lived(String sandbox) {
        sandboxes.add(sandbox);
    }

    int lifetimes() {
        return sandboxes.size();
    }

    void refused(Refused refusal) {
        refusals.incrementAndGet();
        add("refused: " + refusal.code(), 1);
        if (refusal.code().equals("internal")) {
            System.err.println(refusal.getMessage());
        }
    }

    int refusals() {
        return refusals.get();
    }

    void fail(String what, Throwable cause) {
        System.err.println("FAILED: " + what + ": " + cause);
        failures.add(what + ": " + cause);
    }

    /** A long run goes on after a failure, to find the next. */
    void check(String what, Eventually.Check check) throws Exception {
        try {
            check.run();
        } catch (AssertionError e) {
            fail(what, e);
        }
    }

    List<String> failures() {
        return List.copyOf(failures);
    }

    @Override
    public String toString() {
        return "lifetimes=" + lifetimes() + ", wrong answers, hangs and leaks=" + failures.size() + ", " + counts;
    }
}
