package io.agenticsandbox.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.NavigableSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Lines are only ever added to the snapshot, by running the tests with -Dupdate. */
class PublicSurfaceTest {
    private static final Path SNAPSHOT = Path.of("src/test/resources/public-surface.txt");

    @Test
    void allThatWasReleasedStillHolds() throws IOException {
        Set<String> current = PublicSurface.current();
        assertThat(Files.readAllLines(SNAPSHOT))
                .isNotEmpty()
                .filteredOn(line -> !PublicSurface.holds(line, current))
                .as("broken promises")
                .isEmpty();
    }

    @Test
    void allThatIsPublicIsRecorded() throws IOException {
        NavigableSet<String> all = PublicSurface.current();
        all.addAll(Files.readAllLines(SNAPSHOT));
        if (System.getProperty("update") != null) {
            Files.write(SNAPSHOT, all);
        }
        Files.readAllLines(SNAPSHOT).forEach(all::remove);
        assertThat(all).as("new, to be recorded with -Dupdate").isEmpty();
    }

    @Test
    void aNewRequiredArgumentIsABreakAndAFreedOneIsNot() {
        assertThat(PublicSurface.holds("tool a needs only [b]", Set.of("tool a needs only [b, c]")))
                .isFalse();
        assertThat(PublicSurface.holds("tool a needs only [b, c]", Set.of("tool a needs only [b]")))
                .isTrue();
    }
}
