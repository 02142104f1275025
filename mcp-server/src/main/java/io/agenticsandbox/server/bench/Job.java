package io.agenticsandbox.server.bench;

import java.io.IOException;

/** Work to time, which fails if its answer is wrong. */
interface Job {
    void run() throws IOException, InterruptedException;
}
