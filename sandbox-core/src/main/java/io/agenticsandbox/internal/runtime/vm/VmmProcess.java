package io.agenticsandbox.internal.runtime.vm;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.Usage;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.ProcessUsage;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A VM monitor's process, with its working folder, its limits and the tail of its guest's console output. */
public final class VmmProcess {
    public static final String DISK = "disk.ext4";

    private static final Logger LOG = LoggerFactory.getLogger(VmmProcess.class);
    private static final int KEPT_CONSOLE = 16_000;
    private static final int SHOWN_CONSOLE = 1200;
    private static final int MAX_THREADS = 256;
    private static final long OWN_MEMORY = 512L << 20;
    private static final Duration PAUSE = Duration.ofMillis(2);

    /** The watcher kills the process group when the pipe from the server closes, for whatever reason. */
    private static final String WATCHED =
            "exec 3<&0; { read -r _ <&3; kill -KILL -$$; } >/dev/null 2>&1 & exec \"$@\" </dev/null 3<&-";

    /** Mounts, since a link cannot cross file systems. The jailer makes device nodes in the folder and runs from it. */
    private static final String WITH_INPUTS = """
            set -e; mount --bind "$PWD" "$PWD"; mount -o remount,bind,dev,exec "$PWD"; cd "$PWD"
            while [ "$1" != -- ]; do : >"$2"; mount --bind -o ro "$1" "$2"; shift 2; done
            shift; exec "$@"
            """;

    /**
     * How to run a monitor.
     *
     * @param home all that is to be deleted afterwards: the working folder, or one above it
     * @param user if there is one, the server is root, and the command becomes that user in namespaces of its own
     */
    public record Launch(Path home, Path folder, OptionalInt user, List<String> command) {}

    /** Sets up a guest in a monitor that has just been started. */
    public interface Setup {
        Vm apply(VmmProcess monitor) throws IOException, InterruptedException;
    }

    private final Launch launch;
    private final Cgroup cgroup;
    private final Process process;
    private final OutputTail console = new OutputTail(KEPT_CONSOLE);
    private final Thread consoleReader;
    private volatile boolean destroyed;

    private VmmProcess(Launch launch, Cgroup cgroup, Process process) {
        this.launch = launch;
        this.cgroup = cgroup;
        this.process = process;
        this.consoleReader = console.follow(process.getInputStream());
    }

    /** A failure leaves nothing behind. */
    public static Vm start(RuntimeContext context, VmPlan plan, Launch launch, Setup setup)
            throws IOException, InterruptedException {
        MachineConfig config = plan.config();
        // Twice the guest's memory, because a snapshot passes through the page cache.
        Cgroup cgroup = context.cgroups()
                .create(
                        context.folder(),
                        config.vcpu(),
                        2 * config.memoryBytes() + OWN_MEMORY,
                        MAX_THREADS + config.vcpu());
        VmmProcess monitor;
        try {
            ProcessBuilder builder = new ProcessBuilder(cgroup.around(furnish(plan, launch)));
            builder.environment().clear();
            builder.environment().put("PATH", GuestLayout.SYSTEM_PATH);
            monitor = new VmmProcess(
                    launch,
                    cgroup,
                    Programs.start(builder.directory(launch.folder().toFile()).redirectErrorStream(true)));
        } catch (IOException | RuntimeException e) {
            cgroup.remove();
            Folders.delete(launch.home());
            throw e;
        }
        try {
            Vm vm = setup.apply(monitor);
            monitor.whenEnded(monitor::reportDeath);
            return vm;
        } catch (IOException e) {
            throw monitor.abandon(e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            monitor.destroy();
            throw e;
        }
    }

    /** Puts the plan's files in the folder, and gives the whole command. */
    private static List<String> furnish(VmPlan plan, Launch launch) throws IOException {
        List<Path> written = new ArrayList<>(List.of(
                Files.createLink(Files.createDirectories(launch.folder()).resolve(DISK), plan.disk())));
        for (Map.Entry<String, VmPlan.Drive> drive : plan.drives().entrySet()) {
            if (drive.getValue().writable()) {
                written.add(Files.createLink(
                        launch.folder().resolve(drive.getKey()),
                        drive.getValue().file()));
            }
        }
        List<String> command = new ArrayList<>(List.of("setsid", "/bin/sh", "-c", WATCHED, "sh"));
        if (launch.user().isPresent()) {
            SpareUsers.give(launch.folder(), launch.user().getAsInt());
            for (Path disk : written) {
                SpareUsers.give(disk, launch.user().getAsInt());
            }
            command.addAll(List.of(
                    "unshare", "--mount", "--net", "--ipc", "--pid", "--fork", "/bin/sh", "-c", WITH_INPUTS, "sh"));
            plan.inputs().forEach((name, file) -> command.addAll(List.of(file.toString(), name)));
            command.add("--");
        } else {
            for (Map.Entry<String, Path> input : plan.inputs().entrySet()) {
                Files.createSymbolicLink(launch.folder().resolve(input.getKey()), input.getValue());
            }
        }
        command.addAll(launch.command());
        return command;
    }

    /** A name in the folder, by a path that is short enough for a socket wherever the state folder lies. */
    public Path socket(String name) {
        return Path.of("/proc/" + process.pid() + "/cwd", name);
    }

    /** Tries until the monitor listens on a socket of its own, or has ended. */
    public <T> T connect(String name, Duration deadline, Sockets.Dialer<T> dialer)
            throws IOException, InterruptedException {
        long end = System.nanoTime() + deadline.toNanos();
        while (true) {
            try {
                if (!Files.readAttributes(socket(name), BasicFileAttributes.class, NOFOLLOW_LINKS)
                        .isOther()) {
                    throw new IOException(name + " is no socket");
                }
                return dialer.dial(socket(name));
            } catch (IOException notYet) {
                pause(end, "the monitor did not open its " + name + " socket");
            }
        }
    }

    /** Moves a file that the monitor wrote out of the monitor's reach, and only then checks its type. */
    public void takeFile(String name, Path target) throws IOException {
        Files.move(launch.folder().resolve(name), target);
        if (!Files.isRegularFile(target, NOFOLLOW_LINKS)) {
            throw new IOException("the monitor's " + name + " is no file");
        }
        if (launch.user().isPresent()) {
            SpareUsers.give(target, 0);
        }
        Folders.readableByAll(target);
    }

    /** Lets the monitor use a socket that the server listens on. */
    public void share(String name) throws IOException {
        if (launch.user().isPresent()) {
            SpareUsers.give(launch.folder().resolve(name), launch.user().getAsInt());
        }
    }

    Usage usage() throws IOException {
        return ProcessUsage.of(process.pid(), OptionalLong.empty());
    }

    public void whenEnded(Runnable action) {
        CompletableFuture<Void> unused = process.onExit().thenRun(action);
    }

    void awaitConsole(String text, Duration deadline) throws IOException, InterruptedException {
        long end = System.nanoTime() + deadline.toNanos();
        while (!console.text().contains(text)) {
            pause(end, "the guest did not answer within " + deadline.toSeconds() + " s");
        }
    }

    /** Destroys the process, and returns an exception that includes the last console output. */
    IOException abandon(@Nullable String reason) throws IOException, InterruptedException {
        destroy();
        consoleReader.join(1000);
        return new IOException(reason + "." + lastWords());
    }

    private void reportDeath() {
        if (!destroyed) {
            LOG.warn("A machine ended by itself, with exit code {}.{}", process.exitValue(), lastWords());
        }
    }

    private String lastWords() {
        // A panic's first line is its cause. The trace that follows would push it out.
        String words = console.text()
                .replaceFirst("(?s)(Kernel panic[^\n]*).*", "$1")
                .replaceAll("\\p{Cntrl}+", " ")
                .strip();
        return words.isEmpty()
                ? ""
                : " Its last output: " + words.substring(Math.max(0, words.length() - SHOWN_CONSOLE));
    }

    void destroy() throws IOException, InterruptedException {
        destroyed = true;
        List<ProcessHandle> tree = process.descendants().toList();
        // Kills the monitor first, so that its wrapper reaps it and exits only afterwards.
        tree.forEach(ProcessHandle::destroyForcibly);
        if (launch.user().isEmpty() || !process.waitFor(5, TimeUnit.SECONDS)) {
            process.toHandle().destroyForcibly();
        }
        process.waitFor();
        cgroup.remove();
        Folders.delete(launch.home());
    }

    private void pause(long end, String complaint) throws IOException, InterruptedException {
        if (process.waitFor(PAUSE.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new IOException("the machine ended as it started, with exit code " + process.exitValue());
        }
        if (System.nanoTime() > end) {
            throw new IOException(complaint);
        }
    }
}
