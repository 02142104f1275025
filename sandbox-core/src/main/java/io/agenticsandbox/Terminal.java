package io.agenticsandbox;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A person's terminal. */
public interface Terminal {
    /** In characters. */
    record Size(int rows, int columns) {}

    InputStream keys();

    OutputStream screen();

    /** Asked again now and then. */
    Size size() throws IOException, InterruptedException;

    /** As in TERM. */
    String type();
}
