package io.agenticsandbox.server.client;

import io.agenticsandbox.SandboxStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;

/** Copies between a stream inside a sandbox and local streams. */
public final class Streams {
    private static final int BUFFER_BYTES = 64 << 10;

    /** Tells the local reader that the port's server has no more to send. */
    public interface EndOfOutput {
        void signal() throws IOException;
    }

    private Streams() {}

    /** Returns the exit code, once the stream has ended. */
    public static int copy(
            SandboxStream stream, InputStream input, OutputStream stdout, OutputStream stderr, EndOfOutput end)
            throws IOException, InterruptedException {
        Thread feeder = startFeeding(input, stream);
        try {
            while (true) {
                SandboxStream.Item item = stream.next(Duration.ofDays(1)).orElse(null);
                if (item instanceof SandboxStream.End last) {
                    return last.exitCode();
                }
                if (item instanceof SandboxStream.Output output && output.bytes().length == 0) {
                    end.signal();
                } else if (item instanceof SandboxStream.Output output) {
                    OutputStream target = output.isStderr() ? stderr : stdout;
                    target.write(output.bytes());
                    target.flush();
                }
            }
        } finally {
            feeder.interrupt();
        }
    }

    /** Copies the input on a thread of its own, until the input or the stream ends. */
    static Thread startFeeding(InputStream input, SandboxStream stream) {
        return Thread.ofPlatform().daemon().start(() -> feed(input, stream));
    }

    private static void feed(InputStream input, SandboxStream stream) {
        byte[] buffer = new byte[BUFFER_BYTES];
        try {
            int count = input.read(buffer);
            while (count >= 0 && stream.write(buffer, 0, count)) {
                count = input.read(buffer);
            }
            stream.endInput();
        } catch (IOException e) {
            // Ending the input instead would pass a cut upload off as whole.
            stream.close();
        } catch (InterruptedException ended) {
            // The stream has ended first.
        }
    }
}
