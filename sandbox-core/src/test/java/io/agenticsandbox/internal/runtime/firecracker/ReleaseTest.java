package io.agenticsandbox.internal.runtime.firecracker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReleaseTest {
    @TempDir
    Path folder;

    private Path archive;

    @BeforeEach
    void pack() throws Exception {
        Path release = Files.createDirectory(folder.resolve("release-v1.16.1-x86_64"));
        for (String name : List.of(
                "firecracker-v1.16.1-x86_64", "firecracker-v1.16.1-x86_64.debug", "jailer-v1.16.1-x86_64", "LICENSE")) {
            Files.writeString(release.resolve(name), name);
        }
        archive = folder.resolve("release.tgz");
        Programs.run(
                Duration.ofMinutes(1),
                "tar",
                "czf",
                archive.toString(),
                "-C",
                folder.toString(),
                release.getFileName().toString());
    }

    @Test
    void theTwoProgramsAreInstalled() throws Exception {
        String sum = HexFormat.of().formatHex(Ids.sha256().digest(Files.readAllBytes(archive)));
        Path installed = new Release(archive.toUri(), sum).install(folder.resolve("installed"), line -> {});
        assertThat(Folders.list(installed)).hasSize(2).allMatch(Files::isExecutable);
        assertThat(installed.resolve("firecracker")).hasContent("firecracker-v1.16.1-x86_64");
    }

    @Test
    void anotherChecksumInstallsNothing() {
        Release release = new Release(archive.toUri(), Release.pinned().sha256());
        assertThatThrownBy(() -> release.install(folder.resolve("installed"), line -> {}))
                .hasMessageContaining("SHA-256");
        assertThat(folder.resolve("installed")).doesNotExist();
    }
}
