package io.agenticsandbox.internal.runtime.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SidecarTest {
    @Test
    void aDiskWhoseWorkspaceIsAVolumeIsPacked(@TempDir Path folder) throws Exception {
        assertThat(Sidecar.endsAsTar(packDiskWithOnlyAHome(folder))).isTrue();
    }

    @Test
    void anArchiveThatWasCutShortIsNoticed(@TempDir Path folder) throws Exception {
        Path archive = packDiskWithOnlyAHome(folder);
        byte[] whole = Files.readAllBytes(archive);

        for (int length : new int[] {0, 32 << 10, whole.length - 1}) {
            assertThat(Sidecar.endsAsTar(Files.write(archive, Arrays.copyOf(whole, length))))
                    .isFalse();
        }
    }

    private static Path packDiskWithOnlyAHome(Path folder) throws IOException, InterruptedException {
        Path disk = folder.resolve("disk");
        Files.writeString(Files.createDirectories(disk.resolve("home")).resolve("notes"), "x".repeat(100_000));
        Path archive = folder.resolve("disk.tar");
        Process sidecar = new ProcessBuilder(Sidecar.packCommand(disk.toString()))
                .redirectOutput(archive.toFile())
                .start();
        assertThat(sidecar.waitFor()).isZero();
        return archive;
    }
}
