package io.agenticsandbox.internal.runtime.firecracker;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BinariesTest {
    @ParameterizedTest
    @CsvSource({"1.14.4, true", "1.16.0, true", "1.16.1, false", "1.16.10, false", "1.17.0-dev, false", "2.0.0, false"})
    void versionsWithVsockFaultsAreKnown(String version, boolean hasFaults) {
        assertThat(new Binaries(Path.of("unused"), Optional.empty(), "Firecracker v" + version).hasVsockFaults())
                .isEqualTo(hasFaults);
    }

    @Test
    void aProgramThatNeedsALoaderIsRecognised(@TempDir Path folder) throws Exception {
        Path java = Path.of(System.getProperty("java.home"), "bin", "java");
        Path alone = Files.writeString(folder.resolve("static"), "\u007fELF and no loader");
        assertThat(new Binaries(java, Optional.empty(), "").isDynamicallyLinked())
                .isTrue();
        assertThat(new Binaries(alone, Optional.empty(), "").isDynamicallyLinked())
                .isFalse();
    }
}
