package io.agenticsandbox.server.ssh;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RemoteStream;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.sshd.common.cipher.BuiltinCiphers;
import org.apache.sshd.common.keyprovider.KeyPairProvider;
import org.apache.sshd.common.session.Session;
import org.apache.sshd.common.session.SessionListener;
import org.apache.sshd.core.CoreModuleProperties;
import org.apache.sshd.server.SshServer;
import org.apache.sshd.server.auth.UserAuthNoneFactory;
import org.apache.sshd.server.channel.ChannelSession;
import org.apache.sshd.server.channel.ChannelSessionFactory;
import org.apache.sshd.server.command.Command;
import org.apache.sshd.server.subsystem.SubsystemFactory;

/**
 * Serves one SSH connection on the given streams, as ssh's ProxyCommand. The token authenticates each stream to the server, so SSH
 * itself needs no keys, and the sandbox's image needs no SSH server.
 */
public record SshProxy(RestClient server, String sandboxPath) {
    private static final String SHELL = "exec \"$0\"";
    private static final String SFTP =
            "PATH=$PATH:/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec exec sftp-server";
    private static final Duration FOR_EVER = Duration.ofDays(365);

    /** Returns when the client has left. Throws if the sandbox stops or the token is revoked. */
    public void serve(InputStream input, OutputStream output) throws IOException, InterruptedException {
        // This stream wakes the sandbox and keeps it awake, even while the connection has no channel.
        try (RemoteStream awake = server.openStream(sandboxPath, new JsonObject());
                Socket link = new Socket(java.net.Proxy.NO_PROXY)) {
            // It ends with the process. Closing it would race with its I/O threads, which then print a stack trace.
            SshServer ssh = newServer();
            link.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            acceptOnly(ssh, link.getLocalSocketAddress());
            ssh.start();
            link.setTcpNoDelay(true);
            link.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), ssh.getPort()));
            AtomicBoolean hasLeft = new AtomicBoolean();
            Runnable leave = () -> {
                hasLeft.set(true);
                awake.close();
            };
            copyThen(input, link.getOutputStream(), leave);
            copyThen(link.getInputStream(), output, leave);
            try {
                while (true) {
                    awake.next(FOR_EVER);
                }
            } catch (SandboxException e) {
                if (!hasLeft.get()) {
                    throw e;
                }
            }
        }
    }

    private SshServer newServer() throws IOException {
        // The JDK has all that is needed, and loading Bouncy Castle would delay each connection.
        System.setProperty("org.apache.sshd.security.provider.BC.enabled", "false");
        SshServer ssh = SshServer.setUpDefaultServer();
        ssh.setHost(InetAddress.getLoopbackAddress().getHostAddress());
        try {
            KeyPairGenerator keys = KeyPairGenerator.getInstance("EC");
            keys.initialize(256);
            ssh.setKeyPairProvider(KeyPairProvider.wrap(keys.generateKeyPair()));
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
        ssh.setUserAuthFactories(List.of(UserAuthNoneFactory.INSTANCE));
        ssh.setCipherFactories(List.of(BuiltinCiphers.aes128ctr, BuiltinCiphers.aes256ctr));
        ssh.setChannelFactories(List.of(ChannelSessionFactory.INSTANCE, TunnelChannel.factory(this)));
        ssh.setShellFactory(channel -> new SshCommand(this, SHELL));
        ssh.setCommandFactory((channel, line) -> new SshCommand(this, line));
        ssh.setSubsystemFactories(List.of(new SubsystemFactory() {
            @Override
            public String getName() {
                return "sftp";
            }

            @Override
            public Command createSubsystem(ChannelSession channel) {
                return new SshCommand(SshProxy.this, SFTP);
            }
        }));
        CoreModuleProperties.TCP_NODELAY.set(ssh, true);
        CoreModuleProperties.IDLE_TIMEOUT.set(ssh, Duration.ZERO);
        CoreModuleProperties.NIO2_READ_TIMEOUT.set(ssh, Duration.ZERO);
        Stream.of(CoreModuleProperties.WAIT_FOR_SPACE_TIMEOUT, CoreModuleProperties.NIO2_MIN_WRITE_TIMEOUT)
                .forEach(timeout -> timeout.set(ssh, FOR_EVER));
        return ssh;
    }

    RemoteStream open(JsonObject request) throws IOException, InterruptedException {
        return server.openStream(sandboxPath, request);
    }

    /** The library needs a socket, and other users of this machine could connect to it too. */
    private static void acceptOnly(SshServer ssh, SocketAddress own) {
        ssh.addSessionListener(new SessionListener() {
            @Override
            public void sessionEstablished(Session session) {
                if (!own.equals(session.getRemoteAddress())) {
                    throw new IllegalStateException("This port serves only its own process.");
                }
            }
        });
    }

    private static void copyThen(InputStream source, OutputStream target, Runnable end) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                source.transferTo(target);
            } catch (IOException closed) {
                // Either side's end is the connection's end.
            } finally {
                end.run();
            }
        });
    }
}
