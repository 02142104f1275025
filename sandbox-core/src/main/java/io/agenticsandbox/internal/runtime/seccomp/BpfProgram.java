package io.agenticsandbox.internal.runtime.seccomp;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import java.util.Set;

/** The allow-list as a classic BPF program, which bubblewrap hands to the kernel. See seccomp(2). */
public final class BpfProgram {
    private static final int LOAD_WORD = 0x20;
    private static final int JUMP_IF_EQUAL = 0x15;
    private static final int JUMP_IF_GREATER = 0x25;
    private static final int JUMP_IF_AT_LEAST = 0x35;
    private static final int JUMP_IF_ANY_BIT = 0x45;
    private static final int RETURN = 0x06;

    private static final int NUMBER_OFFSET = 0;
    private static final int ARCHITECTURE_OFFSET = 4;
    private static final int FIRST_ARGUMENT_OFFSET = 16;

    private static final int X86_64 = 0xc000003e;
    private static final int AARCH64 = 0xc00000b7;
    private static final int ALLOW = 0x7fff0000;
    private static final int FEIGN_SUCCESS = 0x00050000;
    private static final int REFUSE = FEIGN_SUCCESS | SyscallRule.ENOSYS;
    private static final Set<String> CHANGES_OF_ID = Set.of(
            "chown",
            "fchown",
            "fchownat",
            "lchown",
            "setgid",
            "setgroups",
            "setregid",
            "setresgid",
            "setresuid",
            "setreuid",
            "setuid");

    private final ByteArrayOutputStream instructions = new ByteArrayOutputStream();

    private BpfProgram() {}

    public static byte[] compile(boolean arm) {
        return compile(arm, Set.of());
    }

    /** For a root whose user namespace has no other id. Packages fail to install unless changes of id seem to work. */
    public static byte[] compileForBuild(boolean arm) {
        return compile(arm, CHANGES_OF_ID);
    }

    private static byte[] compile(boolean arm, Set<String> feigned) {
        BpfProgram program = new BpfProgram();
        // The 32-bit ABIs have other numbers. x32's carry a high bit, so they match no rule.
        program.emit(LOAD_WORD, 0, 0, ARCHITECTURE_OFFSET);
        program.emit(JUMP_IF_EQUAL, 1, 0, arm ? AARCH64 : X86_64);
        program.emit(RETURN, 0, 0, REFUSE);
        program.emit(LOAD_WORD, 0, 0, NUMBER_OFFSET);
        BitSet allowed = new BitSet();
        for (SyscallRule rule : SyscallRule.all()) {
            int number = arm ? rule.armNumber() : rule.x86Number();
            if (number >= 0 && feigned.contains(rule.name())) {
                program.emit(JUMP_IF_EQUAL, 0, 1, number);
                program.emit(RETURN, 0, 0, FEIGN_SUCCESS);
            } else if (number >= 0 && rule.isUnconditional()) {
                allowed.set(number);
            } else if (number >= 0) {
                program.emitCondition(number, rule);
            }
        }
        program.emitRanges(allowed);
        program.emit(RETURN, 0, 0, REFUSE);
        return program.instructions.toByteArray();
    }

    /** The kernel compiles the program for each sandbox, and ranges make it a third as long. */
    private void emitRanges(BitSet allowed) {
        for (int first = allowed.nextSetBit(0); first >= 0; ) {
            int end = allowed.nextClearBit(first);
            emit(JUMP_IF_AT_LEAST, 0, 2, first);
            emit(JUMP_IF_GREATER, 1, 0, end - 1);
            emit(RETURN, 0, 0, ALLOW);
            first = allowed.nextSetBit(end);
        }
    }

    private void emitCondition(int number, SyscallRule rule) {
        int tests = Math.max(1, rule.allowedValues().size());
        emit(JUMP_IF_EQUAL, 0, tests + 3, number);
        // The kernel reads only the low word of these arguments.
        emit(LOAD_WORD, 0, 0, FIRST_ARGUMENT_OFFSET);
        if (rule.forbiddenBits() != 0) {
            emit(JUMP_IF_ANY_BIT, 0, 1, (int) rule.forbiddenBits());
        }
        for (long value : rule.allowedValues()) {
            emit(JUMP_IF_EQUAL, tests--, 0, (int) value);
        }
        emit(RETURN, 0, 0, REFUSE);
        emit(RETURN, 0, 0, ALLOW);
    }

    private void emit(int operation, int skipIfTrue, int skipIfFalse, int operand) {
        instructions.writeBytes(ByteBuffer.allocate(8)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putShort((short) operation)
                .put((byte) skipIfTrue)
                .put((byte) skipIfFalse)
                .putInt(operand)
                .array());
    }
}
