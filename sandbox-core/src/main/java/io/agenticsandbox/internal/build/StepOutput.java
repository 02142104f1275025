package io.agenticsandbox.internal.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.os.OutputTail;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/** Cuts what a step writes into lines for the log, and keeps its end for a failure's message. */
final class StepOutput {
    private static final int MAX_LINE_LENGTH = 2000;
    private static final int KEPT_CHARACTERS = 1000;
    private static final int MAX_LOGGED_LINES = 20_000;

    private final Consumer<String> log;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final OutputTail tail = new OutputTail(KEPT_CHARACTERS);
    private long lines;

    StepOutput(Consumer<String> log) {
        this.log = log;
    }

    void add(byte[] piece) {
        for (byte next : piece) {
            if (next == '\n' || next == '\r') {
                endLine();
            } else if (line.size() < MAX_LINE_LENGTH) {
                line.write(next);
            }
        }
    }

    /** Flushes the last line and returns the tail of the output. */
    String end() {
        endLine();
        return tail.text();
    }

    private void endLine() {
        if (line.size() == 0) {
            return;
        }
        String text = line.toString(UTF_8);
        line.reset();
        tail.add(text + "\n");
        if (++lines <= MAX_LOGGED_LINES) {
            log.accept(text);
        } else if (lines == MAX_LOGGED_LINES + 1) {
            log.accept("The rest of this step's output is not logged.");
        }
    }
}
