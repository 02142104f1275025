package io.agenticsandbox.internal.bootstrap;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.ServerFolder;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Cleans up after a server that was killed. A lightweight shell waits on a pipe from the server. If the pipe closes
 * with no message, the shell starts a JVM that sweeps the server's resources.
 */
public final class Reaper {
    private static final Logger LOG = LoggerFactory.getLogger(Reaper.class);

    private final Process shell;

    private Reaper(Process shell) {
        this.shell = shell;
    }

    static Reaper start(ServerFolder folder, RuntimeKind runtime) throws IOException {
        List<String> sweep =
                Programs.javaCommand(Reaper.class, List.of(folder.path().toString(), runtime.name()));
        return new Reaper(Programs.startDetached("read -r _ || exec \"$@\"", sweep));
    }

    void dismiss() throws IOException {
        try (OutputStream pipe = shell.getOutputStream()) {
            pipe.write('\n');
        }
    }

    /** Cleans up after the servers whose reapers died with them. */
    static void sweepDeadServers(Path stateDir) {
        try {
            for (Path folder : Folders.list(stateDir.resolve("servers"))) {
                sweep(folder, List.of());
            }
        } catch (IOException e) {
            LOG.warn("The state folder cannot be listed: {}", e.toString());
        }
    }

    /** Arguments: the server's folder, and its runtime, which is still needed when someone has deleted the folder. */
    public static void main(String[] arguments) {
        sweep(Path.of(arguments[0]), List.of(arguments[1]));
        System.exit(0);
    }

    /** Returns false on failure. Does nothing if the server is alive or another sweep is running. */
    static boolean sweep(Path path, List<String> runtimes) {
        try {
            Optional<ServerFolder> dead = ServerFolder.adopt(Files.exists(path) ? path.toRealPath() : path);
            if (dead.isPresent()) {
                try (ServerFolder folder = dead.get()) {
                    new Runtimes(Settings.defaults(), folder).sweep(runtimes);
                }
            }
            return true;
        } catch (IOException | InterruptedException | SandboxException e) {
            LOG.warn("What a dead server left in {} could not be removed: {}", path, e.toString());
            return false;
        }
    }
}
