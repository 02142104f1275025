package io.agenticsandbox;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A person's terminal. */
public interface Terminal {
    /** A terminal's size in characters. */
    record Size(int rows, int columns) {
        public static final Size DEFAULT = new Size(24, 80);
    }

    InputStream keys();

    OutputStream screen();

    /** Returns the current size. Polled periodically. */
    Size size() throws IOException, InterruptedException;

    /** Returns the terminal type, as in the TERM variable. */
    String type();
}
