package io.agenticsandbox.internal.runtime.seccomp;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BpfProgramTest {
    private static final int ALLOW = 0x7fff0000;
    private static final int X32_BIT = 0x40000000;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void allowsExactlyTheListedCalls(boolean arm) {
        byte[] program = BpfProgram.compile(arm);
        int architecture = arm ? 0xc00000b7 : 0xc000003e;
        Map<Integer, SyscallRule> rules = new HashMap<>();
        SyscallRule.all().forEach(rule -> rules.put(arm ? rule.armNumber() : rule.x86Number(), rule));
        for (int number = 0; number < 1024; number++) {
            SyscallRule rule = rules.get(number);
            int harmless = rule == null || rule.allowedValues().isEmpty()
                    ? 0
                    : rule.allowedValues().getLast().intValue();
            assertThat(run(program, number, architecture, harmless) == ALLOW)
                    .as("call %d", number)
                    .isEqualTo(rule != null);
            assertThat(run(program, number, architecture, -2) == ALLOW)
                    .as("call %d with a forbidden argument", number)
                    .isEqualTo(rule != null && rule.isUnconditional());
            assertThat(run(program, number | X32_BIT, architecture, harmless)).isNotEqualTo(ALLOW);
            assertThat(run(program, number, 0x40000003, harmless)).isNotEqualTo(ALLOW);
        }
    }

    /** Interprets classic BPF. */
    private static int run(byte[] program, int number, int architecture, int argument) {
        ByteBuffer code = ByteBuffer.wrap(program).order(ByteOrder.LITTLE_ENDIAN);
        int value = 0;
        while (true) {
            int operation = code.getShort();
            int ifTrue = Byte.toUnsignedInt(code.get());
            int ifFalse = Byte.toUnsignedInt(code.get());
            int operand = code.getInt();
            if (operation == 0x06) {
                return operand;
            }
            if (operation == 0x20) {
                value = operand == 0 ? number : operand == 4 ? architecture : argument;
                continue;
            }
            boolean holds = switch (operation) {
                case 0x15 -> value == operand;
                case 0x25 -> Integer.compareUnsigned(value, operand) > 0;
                case 0x35 -> Integer.compareUnsigned(value, operand) >= 0;
                case 0x45 -> (value & operand) != 0;
                default -> throw new AssertionError(operation);
            };
            code.position(code.position() + 8 * (holds ? ifTrue : ifFalse));
        }
    }
}
