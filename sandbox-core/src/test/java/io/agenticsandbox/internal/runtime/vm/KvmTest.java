package io.agenticsandbox.internal.runtime.vm;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.VmSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a plain file that stands for the device. */
class KvmTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({
        "AUTO, true, flags: fpu vmx sse, ",
        "AUTO, true, flags: svm, ",
        "AUTO, true, , ",
        "AUTO, true, flags: fpu hypervisor svm_lock, neither vmx nor svm",
        "AUTO, false, flags: vmx, there is no",
        "OFF, true, flags: vmx, turned off",
        "FORCE, true, flags: fpu, "
    })
    void kvmNeedsTheDeviceAndTheProcessorsWord(VmSettings.Kvm use, boolean exists, String flags, String reason)
            throws IOException {
        Path device = exists ? Files.createFile(folder.resolve("kvm")) : folder.resolve("kvm");
        Optional<String> obstacle =
                Kvm.obstacle(use, device, Optional.ofNullable(flags)).map(Kvm.Obstacle::reason);
        assertThat(obstacle.orElse("usable")).contains(requireNonNullElse(reason, "usable"));
    }
}
