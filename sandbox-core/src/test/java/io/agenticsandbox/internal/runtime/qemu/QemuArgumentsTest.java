package io.agenticsandbox.internal.runtime.qemu;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.vm.VmPlan;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class QemuArgumentsTest {
    private static final Path FILE = Path.of("file");
    private static final VmPlan PLAN = new VmPlan(
            MachineConfig.defaultOf(Settings.defaults()), FILE, FILE, List.of(), new VmPlan.Boot(FILE, FILE));

    @Test
    void emulatedProcessorsShareOneThread() {
        assertThat(acceleratorOf(false)).startsWith("tcg,").contains("thread=single");
        assertThat(acceleratorOf(true)).isEqualTo("kvm");
    }

    private static String acceleratorOf(boolean kvm) {
        List<String> words = QemuArguments.of(PLAN, kvm, false, Optional.empty());
        return words.get(words.indexOf("-accel") + 1);
    }
}
