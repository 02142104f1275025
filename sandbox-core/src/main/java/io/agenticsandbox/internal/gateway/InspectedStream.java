package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.internal.os.net.Duplex;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A stream that checks its first bytes when they arrive, so that a server that sends first is not kept waiting. */
final class InspectedStream implements Duplex {
    /** Inspects the input without consuming it. */
    interface Check {
        void on(InputStream input) throws IOException;
    }

    private final Duplex stream;
    private final InputStream input;

    InspectedStream(Duplex stream, Check check) {
        this.stream = stream;
        this.input = new FilterInputStream(stream.input()) {
            private boolean passed;

            @Override
            public int read() throws IOException {
                return checked().read();
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                return checked().read(buffer, offset, length);
            }

            private InputStream checked() throws IOException {
                if (!passed) {
                    check.on(in);
                    passed = true;
                }
                return in;
            }
        };
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public OutputStream output() {
        return stream.output();
    }

    @Override
    public void endOutput() throws IOException {
        stream.endOutput();
    }

    @Override
    public void close() throws IOException {
        stream.close();
    }
}
