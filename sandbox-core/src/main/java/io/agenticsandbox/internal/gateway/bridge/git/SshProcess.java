package io.agenticsandbox.internal.gateway.bridge.git;

import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.Threads;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A running ssh, as streams that virtual threads may use. */
final class SshProcess implements Closeable {
    private static final int KEPT_ERRORS = 2000;
    private static final int BUFFER_BYTES = 64 << 10;

    // Pipes block natively, which would pin a virtual thread's carrier.
    private static final ExecutorService PIPES = Executors.newCachedThreadPool(Threads.platform("git-ssh"));

    private final Process process;
    private final OutputTail errors = new OutputTail(KEPT_ERRORS);
    private final Thread errorReader;
    private final InputStream output;

    SshProcess(ProcessBuilder builder) throws IOException {
        process = Programs.start(builder);
        errorReader = errors.follow(process.getErrorStream());
        output = new BufferedInputStream(
                new FilterInputStream(process.getInputStream()) {
                    @Override
                    public int read(byte[] buffer, int offset, int length) throws IOException {
                        return await(PIPES.submit(() -> in.read(buffer, offset, length)));
                    }
                },
                BUFFER_BYTES);
    }

    /** What the server writes. */
    InputStream output() {
        return output;
    }

    /** Waits until the server writes or ends. */
    void awaitOutput() throws IOException {
        output.mark(1);
        if (output.read() >= 0) {
            output.reset();
        }
    }

    /** Sends the server all of a stream, and then the end. Once it stops reading, the rest is dropped. */
    void feed(InputStream source) throws IOException {
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
            int length = count;
            onInput(input -> {
                input.write(buffer, 0, length);
                input.flush();
            });
        }
        onInput(OutputStream::close);
    }

    /** What ssh and the server said about a failure. */
    String complaint() throws InterruptedException {
        errorReader.join(1000);
        return errors.text();
    }

    @Override
    public void close() {
        // Unlike the process's own method, this does not wait for a pipe that is in use.
        process.toHandle().destroyForcibly();
    }

    private interface InputStep {
        void apply(OutputStream input) throws IOException;
    }

    private void onInput(InputStep step) throws IOException {
        await(PIPES.submit(() -> {
            try {
                step.apply(process.getOutputStream());
            } catch (IOException stoppedReading) {
                // The server's answer says why, and must still reach the client.
            }
            return true;
        }));
    }

    private static <T> T await(Future<T> job) throws IOException {
        try {
            return job.get();
        } catch (ExecutionException e) {
            throw new IOException(e.getCause());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
