package io.agenticsandbox.internal.runtime.bubblewrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpuMountsTest {
    @TempDir
    Path root;

    @Test
    void onlyTheDriversDevicesAndLibrariesEnter() throws IOException {
        for (String name : List.of("dev/nvidia0", "dev/sda", "usr/lib64/libcuda.so.1", "usr/lib64/libc.so.6")) {
            Files.createDirectories(root.resolve(name).getParent());
            Files.createFile(root.resolve(name));
        }
        assertThat(GpuMounts.arguments(root))
                .contains("/dev/nvidia0", GpuMounts.LIBRARIES + "/libcuda.so.1")
                .noneMatch(word -> word.matches(".*(sda|libc\\.so.*)"));
    }

    @Test
    void aHostWithoutOneRefuses() {
        assertThatThrownBy(() -> GpuMounts.arguments(root)).hasMessageContaining("no GPU");
    }
}
