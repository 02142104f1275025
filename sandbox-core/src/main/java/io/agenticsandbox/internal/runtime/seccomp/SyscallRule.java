package io.agenticsandbox.internal.runtime.seccomp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/**
 * One allowed system call.
 *
 * @param armNumber -1 where aarch64 has no such call
 * @param forbiddenBits bits that the first argument must not have
 * @param allowedValues if there are any, the first argument must be one of them
 */
record SyscallRule(String name, int x86Number, int armNumber, long forbiddenBits, List<Long> allowedValues) {
    static final int ENOSYS = 38;

    static List<SyscallRule> all() {
        try (InputStream file = SyscallRule.class.getResourceAsStream("allowed-syscalls.txt")) {
            return new String(requireNonNull(file).readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .map(line -> parse(List.of(line.split(" "))))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    boolean isUnconditional() {
        return forbiddenBits == 0 && allowedValues.isEmpty();
    }

    private static SyscallRule parse(List<String> columns) {
        List<Long> values = columns.stream().skip(4).map(Long::decode).toList();
        boolean without = columns.contains("without");
        return new SyscallRule(
                columns.get(0),
                Integer.parseInt(columns.get(1)),
                columns.get(2).equals("-") ? -1 : Integer.parseInt(columns.get(2)),
                without ? values.getFirst() : 0,
                without ? List.of() : values);
    }
}
