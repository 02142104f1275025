package io.agenticsandbox;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** What a sandbox that may spawn children finds at $SANDBOX_MCP_URL, on its own loopback. */
public interface InnerService {
    /** Serves one connection of a hostile client. Returning closes it. */
    void serve(String sandboxId, InputStream input, OutputStream output) throws IOException, InterruptedException;
}
