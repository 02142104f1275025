package io.agenticsandbox;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** The service at $SANDBOX_MCP_URL, on the loopback interface of each sandbox that may spawn children. */
public interface InnerService {
    /** Serves one connection, whose client must be treated as hostile. The connection closes when this returns. */
    void serve(String sandboxId, InputStream input, OutputStream output) throws IOException, InterruptedException;
}
