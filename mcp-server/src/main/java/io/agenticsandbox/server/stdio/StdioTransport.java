package io.agenticsandbox.server.stdio;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.mcp.Conversation;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.RequestBody;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;

/** Serves one conversation until its input ends. */
public final class StdioTransport {
    /**
     * How long to finish replies after the input ends, for `echo request | server`. Well below clients' exit timeouts.
     */
    private static final Duration LAST_REPLIES = Duration.ofSeconds(4);

    private final BodyBudget bodies;
    private final Lines lines;
    private final OutputStream output;
    private final ReentrantLock writing = new ReentrantLock();

    public StdioTransport(InputStream input, OutputStream output, BodyBudget bodies) {
        this.bodies = bodies;
        this.lines = new Lines(input);
        this.output = new BufferedOutputStream(output);
    }

    public void serve(Conversation conversation) throws IOException, InterruptedException {
        while (lines.next()) {
            RequestBody body = bodies.newBody();
            conversation.accept(Message.read(lines, -1, body), body, this::send);
        }
        conversation.drain(LAST_REPLIES);
    }

    private void send(Object message) {
        byte[] line = Json.bytes(message);
        writing.lock();
        try {
            output.write(line);
            output.write('\n');
            output.flush();
        } catch (IOException clientGone) {
            // The input will end next, which stops the server.
        } finally {
            writing.unlock();
        }
    }
}
