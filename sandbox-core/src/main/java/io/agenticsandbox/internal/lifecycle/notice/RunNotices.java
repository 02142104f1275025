package io.agenticsandbox.internal.lifecycle.notice;

import io.agenticsandbox.RunResult;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Explains in a result what its numbers alone would leave a model to guess. */
public final class RunNotices {
    private static final Pattern NEEDS_ROOT = Pattern.compile(
            "Could not open lock file /var/lib/|List directory /var/lib/apt|requires superuser|Read-only file system.{0,80}(dpkg|apt)|Unable to lock database"
                    + "|(mkdir|touch|cp|mv|ln|tee|install|rm): .{0,40}[ '\u2018]/(?!workspace|home|tmp|proc|sys|dev)\\S*: Permission denied");
    private static final Pattern LACKS_SUDO = Pattern.compile("sudo: (command )?not found|sudo: No such file");

    private RunNotices() {}

    /** The usual first tries of a model that lacks a program. The refusal is empty if the sandbox may use root. */
    public static Optional<String> aboutRoot(RunResult result, String rootRefusal, boolean mayBuild) {
        if (result.exitCode().orElse(0) == 0) {
            return Optional.empty();
        }
        String output = result.stderr() + result.stdout();
        boolean lacksSudo = LACKS_SUDO.matcher(output).find();
        boolean lacksLists = output.contains("Unable to locate package");
        boolean needsRoot = NEEDS_ROOT.matcher(output).find();
        if (rootRefusal.isEmpty()) {
            return lacksSudo
                    ? Optional.of("This image has no sudo. Pass `user` root to exec instead.")
                    : needsRoot
                            ? Optional.of("That needs root. Run it with sudo.")
                            : Optional.of("If you have not yet, run `sudo apt-get update` first.")
                                    .filter(any -> lacksLists);
        }
        boolean wasRefused = output.contains("sudo: " + rootRefusal);
        return Optional.of((wasRefused ? "" : "That needs root. " + rootRefusal + " ")
                        + (mayBuild
                                ? "For system packages, pass them to create_sandbox as `apt`. "
                                : "create_sandbox can install system packages once the server has --allow-build. ")
                        + "pip and npm work without root.")
                .filter(any -> lacksSudo || lacksLists || needsRoot || wasRefused);
    }

    public static List<String> about(Runs.Report report, MachineConfig config, Duration timeout) {
        RunResult result = report.result();
        List<String> notices = new ArrayList<>(report.notes());
        result.exception().flatMap(MissingModules::advice).ifPresent(notices::add);
        if (result.timedOut() && result.process().isEmpty()) {
            notices.add("Stopped at the timeout of " + Quantities.formatDuration(timeout)
                    + ". Pass a larger `timeout` if it needs longer.");
        }
        if (report.limitsHit().contains("memory")) {
            notices.add("A process was killed at the sandbox's memory limit of "
                    + Quantities.formatSize(config.memoryBytes())
                    + ". Use less at once, or create_sandbox with more `memory` (and `from`, to keep the files).");
        }
        if (report.limitsHit().contains("processes")) {
            notices.add("quota_exceeded: the sandbox reached its limit of " + GuestLayout.MAX_PROCESSES
                    + " processes and threads. Start fewer at once.");
        }
        if (report.limitsHit().contains("disk")) {
            notices.add("quota_exceeded: the sandbox's disk of " + Quantities.formatSize(config.diskBytes())
                    + " is full, and writes fail until you delete files.");
        }
        if (report.interpreterReplaced()) {
            notices.add(
                    "The interpreter had died since its last call, so this code ran in a new one without the earlier variables.");
        }
        if (report.fileIsPartial()) {
            notices.add("The output file holds only the start of the output, at most 64 MiB.");
        }
        return notices;
    }
}
