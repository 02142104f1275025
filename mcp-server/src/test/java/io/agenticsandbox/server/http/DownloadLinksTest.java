package io.agenticsandbox.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DownloadLinksTest {
    private final Instant start = Instant.now();

    @TempDir
    Path folder;

    @Test
    void aLinkOutlastsItsServerAndTakesOnlyItsFileWithIt() throws Exception {
        Path linked = Files.writeString(folder.resolve("linked"), "a");
        Path unlinked = Files.writeString(folder.resolve("unlinked"), "b");
        String key = serverAfter(Duration.ZERO).add(linked);

        DownloadLinks second = serverAfter(DownloadLinks.LIFETIME.minusSeconds(1));
        second.removeExpired();
        assertThat(second.find(key)).contains(linked);
        assertThat(second.find("../links/" + key)).isEmpty();

        DownloadLinks third = serverAfter(DownloadLinks.LIFETIME);
        assertThat(third.find(key)).isEmpty();
        third.removeExpired();
        assertThat(linked).doesNotExist();
        assertThat(unlinked).exists();
        assertThat(folder.resolve("links")).isEmptyDirectory();
    }

    @Test
    void aLaterFileOfTheSameNameIsNeitherServedNorDeleted() throws Exception {
        Path file = Files.writeString(folder.resolve("report"), "first");
        String key = serverAfter(Duration.ZERO).add(file);
        Files.writeString(file, "someone else's");

        assertThat(serverAfter(Duration.ZERO).find(key)).isEmpty();
        serverAfter(DownloadLinks.LIFETIME).removeExpired();
        assertThat(file).exists();
    }

    @Test
    void aLinkThatACrashCutShortExpiresToo() throws Exception {
        Path links = Files.createDirectory(folder.resolve("links"));
        Files.writeString(links.resolve("0".repeat(32)), "");
        Files.writeString(links.resolve("1".repeat(32)), "{\"path\":");

        assertThat(serverAfter(Duration.ZERO).find("0".repeat(32))).isEmpty();
        serverAfter(DownloadLinks.LIFETIME.multipliedBy(2)).removeExpired();
        assertThat(links).isEmptyDirectory();
    }

    private DownloadLinks serverAfter(Duration time) {
        return new DownloadLinks(folder.resolve("links"), InstantSource.fixed(start.plus(time)));
    }
}
