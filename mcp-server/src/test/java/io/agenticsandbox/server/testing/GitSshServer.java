package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** OpenSSH's sshd on loopback, which lets one new key run git-shell as the present user. */
public final class GitSshServer implements AutoCloseable {
    private static final Path SSHD = Path.of("/usr/sbin/sshd");

    private final Path folder;
    private final int port = freePort();
    private final int version0Port = freePort();
    private final Process process;

    /** The login's working folder is that of the repositories, as a git user's home would be. */
    public GitSshServer(Path repositories, Path folder) throws Exception {
        if (!Files.isExecutable(SSHD)) {
            Runtimes.skipOutsideCi(SSHD + " is not installed");
        }
        if (System.getProperty("user.name").equals("root")) {
            // Root's sshd insists on this empty folder, which only its service makes.
            Files.createDirectories(Path.of("/run/sshd"));
        }
        this.folder = folder;
        for (Path key : List.of(key(), folder.resolve("host-key"))) {
            assertThat(Command.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key.toString())
                            .exitCode())
                    .isZero();
        }
        Files.copy(Path.of(key() + ".pub"), folder.resolve("authorized"));
        Path settings = Files.writeString(
                folder.resolve("sshd_config"), """
                ListenAddress 127.0.0.1:%1$d
                ListenAddress 127.0.0.1:%2$d
                HostKey %3$s/host-key
                AuthorizedKeysFile %3$s/authorized
                AuthenticationMethods publickey
                DisableForwarding yes
                PidFile none
                # For speed: a cheap key exchange, and none of the user's shell files.
                KexAlgorithms curve25519-sha256
                SetEnv HOME=%3$s
                StrictModes no
                ForceCommand cd %4$s && exec git-shell -c "$SSH_ORIGINAL_COMMAND"
                Match LocalPort %1$d
                    AcceptEnv GIT_PROTOCOL
                """.formatted(port, version0Port, folder, repositories));
        Path log = folder.resolve("sshd.log");
        process = new ProcessBuilder(SSHD.toString(), "-D", "-e", "-f", settings.toString())
                .redirectError(log.toFile())
                .start();
        Eventually.holds(
                Duration.ofSeconds(20),
                () -> assertThat(Files.readString(log))
                        .contains(
                                "listening on 127.0.0.1 port " + port, "listening on 127.0.0.1 port " + version0Port));
    }

    public int port() {
        return port;
    }

    /** Drops GIT_PROTOCOL, as an sshd with the usual settings does. */
    public int version0Port() {
        return version0Port;
    }

    /** The space must survive ssh's parsing of options. */
    public Path key() {
        return folder.resolve("deploy key");
    }

    public String publicHostKey() throws IOException {
        return Files.readString(folder.resolve("host-key.pub"));
    }

    @Override
    public void close() {
        process.destroy();
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
