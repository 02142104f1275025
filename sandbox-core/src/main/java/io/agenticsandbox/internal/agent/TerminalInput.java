package io.agenticsandbox.internal.agent;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.Terminal;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.QueuedInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;

/** A terminal's keys and sizes as one stream. The agent's terminal.py describes the format. */
public final class TerminalInput extends InputStream {
    private static final Duration SIZE_INTERVAL = Duration.ofMillis(500);

    private final QueuedInput pieces = new QueuedInput(16);
    private final Thread sizes;

    public TerminalInput(Terminal terminal) throws IOException, InterruptedException {
        Terminal.Size first = terminal.size();
        pieces.put(encode(first));
        sizes = Thread.startVirtualThread(() -> followSize(terminal, first));
        Threads.platform("keys").newThread(() -> copyKeys(terminal.keys())).start();
    }

    /** Runs a shell on a stream in this format, and gives its exit code. */
    public static int runShell(Agent agent, String type, InputStream input, OutputStream screen)
            throws InterruptedException {
        JsonObject request = Agent.request("open_terminal").put("term", type);
        Reply.Run ended = Reply.Run.of(agent.call(request, Duration.ofDays(365), input, frame -> {
            screen.write(frame.payload());
            screen.flush();
        }));
        return ended.exitCode() == null ? 0 : ended.exitCode();
    }

    @Override
    public int read() throws IOException {
        return pieces.read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        return pieces.read(buffer, offset, length);
    }

    @Override
    public void close() {
        sizes.interrupt();
        pieces.close();
    }

    private void copyKeys(InputStream keys) {
        byte[] buffer = new byte[4096];
        try {
            try {
                for (int count = keys.read(buffer); count > 0; count = keys.read(buffer)) {
                    pieces.put(ByteBuffer.wrap(new String(buffer, 0, count, ISO_8859_1)
                            .replace("\0", "\0\0")
                            .getBytes(ISO_8859_1)));
                }
            } finally {
                pieces.end();
            }
        } catch (IOException | InterruptedException hungUp) {
            // The shell gets the end of its input.
        }
    }

    private void followSize(Terminal terminal, Terminal.Size first) {
        try {
            for (Terminal.Size known = first; ; Thread.sleep(SIZE_INTERVAL)) {
                Terminal.Size now = terminal.size();
                if (!now.equals(known)) {
                    pieces.put(encode(now));
                    known = now;
                }
            }
        } catch (IOException | InterruptedException closed) {
            // The shell keeps its last size.
        }
    }

    private static ByteBuffer encode(Terminal.Size size) {
        return ByteBuffer.allocate(6)
                .putChar('s')
                .putChar((char) size.rows())
                .putChar((char) size.columns())
                .flip();
    }
}
