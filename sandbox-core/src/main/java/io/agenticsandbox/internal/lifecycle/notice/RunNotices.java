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
            "sudo: (command )?not found|sudo: No such file|Could not open lock file /var/lib/|List directory /var/lib/apt|Unable to locate package|requires superuser|Read-only file system.{0,80}(dpkg|apt)");

    private RunNotices() {}

    /** The usual first try of a model that lacks a program. */
    public static Optional<String> aboutRoot(RunResult result, boolean mayBuild) {
        if (result.exitCode().orElse(0) == 0
                || !NEEDS_ROOT.matcher(result.stderr() + result.stdout()).find()) {
            return Optional.empty();
        }
        return Optional.of("There is no root or sudo here, so apt cannot install. "
                + (mayBuild
                        ? "Pass the packages to create_sandbox as `apt`."
                        : "create_sandbox with `apt` can, once the server has --allow-build.")
                + " pip and npm work without root.");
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
                    + ". Use less at once, or ask the operator to raise --memory.");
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
