package io.agenticsandbox.internal.runtime.cgroup;

import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Obtains a cgroup from systemd. systemd allows new cgroups only inside a unit with Delegate=yes, and that unit's limits
 * then cover the sandboxes too. See https://systemd.io/CGROUP_DELEGATION/.
 */
final class Systemd {
    /** The server's processes move here, because a cgroup that gives controllers to its children may hold none. */
    static final String LEAF = "agentic-sandbox-server";

    private static final Duration DEADLINE = Duration.ofSeconds(20);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(10);
    private static final int MAX_MOVE_ROUNDS = 10;

    /** Keeps a reference to the process, because it exits when its stdin is closed. */
    @SuppressWarnings("unused")
    private static @Nullable Process processInLogin;

    private Systemd() {}

    static boolean isRunning() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    /** Moves this process to the leaf of a delegated unit, or throws with the reason why it has none. */
    static void enterDelegatedUnit(Path mount, List<String> controllers) throws IOException, InterruptedException {
        Path unit = ownCgroup(mount);
        if (unit.endsWith(LEAF)) {
            return;
        }
        if (!isDelegated(unit)) {
            if (!isLoginOrApplication(mount.relativize(unit))) {
                throw new IOException("its unit " + unit.getFileName() + " lacks Delegate=yes");
            }
            unit = moveToNewScope(mount, unit);
        }
        enableControllers(unit, controllers);
    }

    /** The server never leaves a service's cgroup, because that would escape the limits that the operator set. */
    static boolean isLoginOrApplication(Path cgroup) {
        String unit = String.valueOf(cgroup.getFileName());
        return cgroup.startsWith("user.slice") && (unit.endsWith(".scope") || unit.startsWith("app-"));
    }

    static void enableControllers(Path unit, List<String> wanted) throws IOException {
        Path leaf = Files.createDirectories(unit.resolve(LEAF));
        List<String> offered =
                List.of(Platform.kernelFile(unit.resolve("cgroup.controllers")).split(" "));
        String change = wanted.stream()
                .filter(offered::contains)
                .map(name -> "+" + name)
                .collect(Collectors.joining(" "));
        for (int round = 1; ; round++) {
            try {
                for (String pid : Files.readAllLines(unit.resolve("cgroup.procs"))) {
                    Files.writeString(leaf.resolve("cgroup.procs"), pid);
                }
                Files.writeString(unit.resolve("cgroup.subtree_control"), change);
                return;
            } catch (IOException processCameOrWent) {
                if (round == MAX_MOVE_ROUNDS) {
                    throw processCameOrWent;
                }
            }
        }
    }

    private static boolean isDelegated(Path unit) throws IOException, InterruptedException {
        List<String> command = List.of(
                "systemctl",
                managerOf(unit),
                "show",
                "--property=Delegate",
                "--value",
                String.valueOf(unit.getFileName()));
        return Programs.check(DEADLINE, command, line -> {}).strip().equals("yes");
    }

    private static String managerOf(Path unit) {
        return unit.toString().matches(".*/user@\\d+\\.service/.*") ? "--user" : "--system";
    }

    private static Path moveToNewScope(Path mount, Path from) throws IOException, InterruptedException {
        // At logout, systemd stops a user's scopes once the login has no process left. This one stays there
        // until the server ends, so that `nohup agentic-sandbox serve` outlasts the login.
        processInLogin = Programs.startDetached("read -r _", List.of());
        String scope = "agentic-sandbox-" + Ids.randomHex(4) + ".scope";
        List<String> command = new ArrayList<>(List.of("busctl", Platform.isRoot() ? "--system" : "--user"));
        command.addAll(List.of(
                "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv))"
                        .split(" ")));
        command.addAll(List.of(
                scope,
                "fail",
                "2",
                "PIDs",
                "au",
                "1",
                Long.toString(ProcessHandle.current().pid()),
                "Delegate",
                "b",
                "true",
                "0"));
        Programs.check(DEADLINE, command, line -> {});
        long deadline = System.nanoTime() + DEADLINE.toNanos();
        while (!ownCgroup(mount).endsWith(scope)) {
            if (System.nanoTime() > deadline) {
                throw new IOException("systemd did not move it out of " + from.getFileName());
            }
            Thread.sleep(POLL_INTERVAL);
        }
        return ownCgroup(mount);
    }

    private static Path ownCgroup(Path mount) throws IOException {
        return Cgroups.unifiedPath(mount, Platform.kernelFile(Cgroups.MEMBERSHIPS))
                .orElseThrow(() -> new IOException("it is in no cgroup"));
    }
}
