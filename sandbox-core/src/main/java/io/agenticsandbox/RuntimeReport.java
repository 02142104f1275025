package io.agenticsandbox;

import java.util.Map;

/**
 * What a probe of one runtime found.
 *
 * @param detail how it runs here, or why it cannot
 * @param remedy what would make it usable or better; empty if nothing is needed
 * @param limits how each of memory, cpu, processes and disk is really enforced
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
