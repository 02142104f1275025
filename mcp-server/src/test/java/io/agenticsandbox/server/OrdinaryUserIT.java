package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar, without its launcher, as a user who is not root. Tests that run as root become nobody for it. */
class OrdinaryUserIT {
    @TempDir
    Path folder;

    private boolean isRoot;

    @BeforeEach
    void makeHome() throws Exception {
        Runtimes.require("bubblewrap");
        isRoot = System.getProperty("user.name").equals("root");
        Files.setAttribute(folder, "unix:mode", 0777);
        Files.setAttribute(
                Files.copy(Path.of("target/agentic-sandbox.jar"), folder.resolve("server.jar")), "unix:mode", 0644);
        Files.setAttribute(Files.createDirectory(folder.resolve("bin")), "unix:mode", 0755);
    }

    @Test
    void theDemoRunsAndASandboxCannotReadItsUsersFiles() throws Exception {
        Command.Outcome demo = run(List.of(), "demo", "--runtime", "bubblewrap");
        assertThat(demo.stdout()).as(demo.stderr()).contains("parent and child");
        assertThat(run(List.of(), "exec", "--runtime", "bubblewrap", "--", "sh", "-c", "ls " + folder + " || id -u")
                        .stdout())
                .isEqualTo("1000\n");
        assertThat(folder.resolve(".local/state/agentic-sandbox/disks")).isEmptyDirectory();
    }

    /** The ranges are stand-ins, in a mount namespace of the test's own. */
    @Test
    @Slow
    void subordinateIdsGiveRootAndWithoutThemTheSystemIsReadOnly() throws Exception {
        if (!isRoot) {
            Runtimes.skipOutsideCi("Only root can give a test user subordinate ids.");
        }
        Path image = Path.of(Command.launcher("image", "build", "--runtime", "bubblewrap")
                        .stdout()
                        .strip())
                .getParent();
        Path own = Files.createDirectories(
                folder.resolve(".cache/agentic-sandbox/images").resolve(image.getFileName()));
        Files.copy(image.resolve("rootfs.tar"), own.resolve("rootfs.tar"));
        Command.run("chown", "-R", "65534:65534", folder + "/.cache");
        String script =
                "sudo install -o daemon /dev/null /opt/a && stat -c %U /opt/a && cut -d '' -f 2 /proc/1/cmdline";
        String[] exec = {"exec", "--runtime", "bubblewrap", "--queue-timeout", "10m", "--", "sh", "-c", script};

        Command.Outcome withIds = run(withRanges("nobody:3000000:65536\n"), exec);
        assertThat(withIds.stdout()).as("a forked agent has no -I: " + withIds).isEqualTo("daemon\n-u\n");
        assertThat(folder.resolve(".local/state/agentic-sandbox/disks")).isEmptyDirectory();
        assertThat(run(withRanges(""), exec).stderr()).contains("one user and a read-only system");
        assertThat(run(withRanges(""), "doctor").stdout()).contains("/etc/subuid");
    }

    private List<String> withRanges(String ranges) throws IOException {
        Path file = Files.writeString(folder.resolve("ranges"), ranges);
        return List.of(
                "unshare",
                "--mount",
                "sh",
                "-ec",
                "mount --bind \"$0\" /etc/subuid; mount --bind \"$0\" /etc/subgid; exec \"$@\"",
                file.toString());
    }

    @Test
    void doctorNamesASocketWithoutPermissionAndAnOldBubblewrap() throws Exception {
        standInForBubblewrap("bwrap: Unknown option --as-pid-1");
        try (ServerSocketChannel engine = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            engine.bind(UnixDomainSocketAddress.of(folder.resolve("docker.sock")));
            Files.setAttribute(folder.resolve("docker.sock"), "unix:mode", 0);
            Command.Outcome doctor = run(List.of(), "doctor");
            assertThat(doctor.exitCode()).isEqualTo(1);
            assertThat(doctor.stdout())
                    .contains("Permission denied", "docker group", "Unknown option", "Install bubblewrap 0.6 or later");
        }
    }

    /** Ubuntu's setting and bubblewrap's complaint there are stand-ins, in a mount namespace of the test's own. */
    @Test
    void doctorNamesAppArmor() throws Exception {
        standInForBubblewrap("bwrap: setting up uid map: Permission denied");
        String setting =
                "mount -t tmpfs none /proc/sys/kernel && echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns && exec \"$@\"";
        List<String> namespace = isRoot
                ? List.of("unshare", "--mount", "sh", "-c", setting, "sh")
                : List.of("unshare", "--mount", "--map-current-user", "--keep-caps", "sh", "-c", setting, "sh");
        assertThat(run(namespace, "doctor").stdout())
                .contains("uid map", "AppArmor restricts user namespaces", "apparmor_parser");
    }

    private void standInForBubblewrap(String complaint) throws IOException {
        Path program =
                Files.writeString(folder.resolve("bin/bwrap"), "#!/bin/sh\necho '" + complaint + "' >&2\nexit 1\n");
        Files.setAttribute(program, "unix:mode", 0755);
    }

    private Command.Outcome run(List<String> around, String... arguments) throws Exception {
        List<String> words = new ArrayList<>(around);
        if (isRoot) {
            words.addAll(List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"));
        }
        words.addAll(List.of(
                System.getProperty("java.home") + "/bin/java",
                "-XX:TieredStopAtLevel=1",
                "-Duser.home=" + folder,
                "-jar",
                "server.jar"));
        words.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(words).directory(folder.toFile());
        builder.environment().clear();
        builder.environment()
                .putAll(Map.of(
                        "HOME",
                        folder.toString(),
                        "PATH",
                        folder + "/bin:/usr/bin:/bin",
                        "DOCKER_HOST",
                        "unix://" + folder + "/docker.sock",
                        "LC_ALL",
                        "C.UTF-8"));
        return Command.run(builder, "");
    }
}
