package io.agenticsandbox.internal.os.net;

import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import javax.net.ssl.SSLSocket;

/** A TCP or TLS socket. */
public final class SocketDuplex implements Duplex {
    private static final int SILENCE_MILLIS = 30_000;

    private final Socket socket;
    private final InputStream input;
    private final OutputStream output;
    private volatile boolean lingering;

    public SocketDuplex(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout(SILENCE_MILLIS);
        this.output = socket.getOutputStream();
        this.input = new BufferedInputStream(new FilterInputStream(socket.getInputStream()) {
            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                while (true) {
                    boolean wasLingering = lingering;
                    try {
                        return super.read(buffer, offset, length);
                    } catch (SocketTimeoutException silence) {
                        if (wasLingering) {
                            throw silence;
                        }
                    }
                }
            }
        });
    }

    /** Wraps any stream as a socket, because the JDK's TLS can be layered only on a socket. */
    public static Socket asSocket(Duplex stream) {
        return new Socket() {
            @Override
            public InputStream getInputStream() {
                return stream.input();
            }

            @Override
            public OutputStream getOutputStream() {
                return stream.output();
            }

            @Override
            public boolean isConnected() {
                return true;
            }

            @Override
            public int getSoTimeout() {
                return 0;
            }

            @Override
            public void setSoTimeout(int millis) {}

            @Override
            public int getSoLinger() {
                return -1;
            }

            @Override
            public void shutdownInput() {}

            @Override
            public void shutdownOutput() throws IOException {
                stream.endOutput();
            }

            @Override
            public void close() throws IOException {
                stream.close();
            }
        };
    }

    /** TLS on top of another stream. Closing it closes that one too. */
    public static Duplex layered(SSLSocket tls, Duplex below) throws IOException {
        InputStream input = new BufferedInputStream(tls.getInputStream());
        OutputStream output = tls.getOutputStream();
        return new Duplex() {
            @Override
            public InputStream input() {
                return input;
            }

            @Override
            public OutputStream output() {
                return output;
            }

            @Override
            public void endOutput() throws IOException {
                tls.shutdownOutput();
            }

            @Override
            public void linger() {
                below.linger();
            }

            @Override
            public void close() throws IOException {
                below.close();
            }
        };
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public OutputStream output() {
        return output;
    }

    @Override
    public void endOutput() throws IOException {
        socket.shutdownOutput();
    }

    @Override
    public void linger() {
        lingering = true;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
