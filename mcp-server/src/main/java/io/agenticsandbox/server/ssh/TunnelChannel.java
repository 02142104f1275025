package io.agenticsandbox.server.ssh;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RemoteStream;
import io.agenticsandbox.server.client.Streams;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Set;
import org.apache.sshd.client.future.DefaultOpenFuture;
import org.apache.sshd.client.future.OpenFuture;
import org.apache.sshd.common.SshConstants;
import org.apache.sshd.common.channel.Channel;
import org.apache.sshd.common.channel.ChannelFactory;
import org.apache.sshd.common.channel.ChannelOutputStream;
import org.apache.sshd.common.channel.ChannelPipedInputStream;
import org.apache.sshd.common.channel.exception.SshChannelOpenException;
import org.apache.sshd.common.session.Session;
import org.apache.sshd.common.util.buffer.Buffer;
import org.apache.sshd.server.channel.AbstractServerChannel;
import org.jspecify.annotations.Nullable;

/** One connection of `ssh -L` or `ssh -D`. The library's own channel would connect on the client's machine, not in the sandbox. */
final class TunnelChannel extends AbstractServerChannel {
    private static final Set<String> LOCAL_NAMES = Set.of("localhost", "127.0.0.1", "::1", "0.0.0.0");

    private final SshProxy proxy;
    private volatile @Nullable ChannelPipedInputStream input;

    private TunnelChannel(SshProxy proxy) {
        super("", List.of(), null);
        this.proxy = proxy;
    }

    static ChannelFactory factory(SshProxy proxy) {
        return new ChannelFactory() {
            @Override
            public String getName() {
                return "direct-tcpip";
            }

            @Override
            public Channel createChannel(Session session) {
                return new TunnelChannel(proxy);
            }
        };
    }

    @Override
    protected OpenFuture doInit(Buffer request) {
        String host = request.getString();
        int port = request.getInt();
        OpenFuture opened = new DefaultOpenFuture(this, this);
        input = new ChannelPipedInputStream(this, getLocalWindow());
        Thread worker = Thread.ofPlatform().daemon().start(() -> run(host, port, opened));
        addCloseFutureListener(closed -> worker.interrupt());
        return opened;
    }

    @Override
    protected void doWriteData(byte[] data, int offset, long length) throws IOException {
        requireNonNull(input).receive(data, offset, (int) length);
    }

    @Override
    protected void doWriteExtendedData(byte[] data, int offset, long length) throws IOException {
        throw new IOException("A tunnel has no extended data.");
    }

    @Override
    public void handleEof() throws IOException {
        super.handleEof();
        requireNonNull(input).eof();
    }

    private void run(String host, int port, OpenFuture opened) {
        try (RemoteStream stream = connect(host, port)) {
            signalChannelOpenSuccess();
            opened.setOpened();
            OutputStream output =
                    new ChannelOutputStream(this, getRemoteWindow(), log, SshConstants.SSH_MSG_CHANNEL_DATA, true);
            Streams.copy(stream, requireNonNull(input), output, output, output::close);
            close(false);
        } catch (IOException | InterruptedException | SandboxException e) {
            if (opened.isDone()) {
                close(false);
            } else {
                opened.setException(new SshChannelOpenException(
                        getChannelId(), SshConstants.SSH_OPEN_CONNECT_FAILED, String.valueOf(e.getMessage())));
            }
        }
    }

    private RemoteStream connect(String host, int port) throws IOException, InterruptedException {
        if (!LOCAL_NAMES.contains(host)) {
            throw new IOException("Only the sandbox's own ports can be forwarded. Use localhost.");
        }
        return proxy.open(new JsonObject().put("port", port));
    }
}
