package io.agenticsandbox.server.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FolderArchivesTest {
    @Test
    void nothingIsWrittenOutsideOrThroughALink(@TempDir Path folder) throws IOException {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(archive)) {
            TarArchiveEntry link = new TarArchiveEntry("top/link", TarConstants.LF_SYMLINK);
            link.setLinkName("..");
            TarArchiveEntry hard = new TarArchiveEntry("top/hard", TarConstants.LF_LINK);
            hard.setLinkName("top/../canary");
            for (TarArchiveEntry entry : List.of(
                    link,
                    hard,
                    new TarArchiveEntry("top/link/through"),
                    new TarArchiveEntry("top/../above"),
                    new TarArchiveEntry(folder + "/absolute", true),
                    new TarArchiveEntry("top//doubled"))) {
                tar.putArchiveEntry(entry);
                tar.closeArchiveEntry();
            }
        }
        Files.writeString(folder.resolve("canary"), "");
        List<String> leftOut = new ArrayList<>();
        FolderArchives.unpack(
                new ByteArrayInputStream(archive.toByteArray()),
                Files.createDirectory(folder.resolve("target")),
                leftOut::add);
        try (Stream<Path> all = Files.walk(folder)) {
            assertThat(all.filter(Files::isRegularFile)
                            .map(path -> folder.relativize(path).toString()))
                    .containsOnly("canary", "target/link/through", "target/doubled");
        }
        assertThat(leftOut).hasSize(4);
    }
}
