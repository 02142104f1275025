package io.agenticsandbox;

import java.util.OptionalInt;

/**
 * A background process. It has no exit code while it runs.
 *
 * @param pid the process id inside the sandbox
 * @param label from {@link Work#withLabel}
 */
public record ProcessInfo(String process, String command, OptionalInt exitCode, int pid, String label) {
    public ProcessInfo(String process, String command, OptionalInt exitCode) {
        this(process, command, exitCode, 0, "");
    }
}
