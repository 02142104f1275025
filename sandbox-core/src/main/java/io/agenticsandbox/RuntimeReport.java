package io.agenticsandbox;

import java.util.Map;

/**
 * The result of probing one runtime.
 *
 * @param detail how the runtime runs on this host, or why it cannot
 * @param remedy how to make the runtime usable or better; empty if nothing is needed
 * @param limits how the limits on memory, cpu, processes and disk are actually enforced
 */
public record RuntimeReport(
        RuntimeKind runtime,
        boolean usable,
        String detail,
        String remedy,
        Map<String, String> limits,
        Isolation isolation) {
    public RuntimeReport(
            RuntimeKind runtime, boolean usable, String detail, String remedy, Map<String, String> limits) {
        this(runtime, usable, detail, remedy, limits, runtime.isolation());
    }
}
