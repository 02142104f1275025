package io.agenticsandbox.internal.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.RuntimeKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DatabaseTest {
    @TempDir
    Path state;

    @Test
    void readingMakesNoFile() {
        try (Database database = new Database(state)) {
            assertThat(new Holdings(database).kept()).isEmpty();
        }
        assertThat(state).isEmptyDirectory();
    }

    @Test
    void aFailedTransactionChangesNothing() {
        try (Database database = new Database(state)) {
            Holdings holdings = new Holdings(database);
            holdings.set("a", List.of(new Holdings.Holding("old-disk", RuntimeKind.DOCKER)), "new");
            assertThatThrownBy(() -> database.transaction(() -> {
                        holdings.set("a", List.of(), "new");
                        throw new IllegalStateException();
                    }))
                    .isInstanceOf(IllegalStateException.class);
            assertThat(holdings.kept()).containsExactly("old-disk");
            holdings.set("a", List.of(), "new");
            assertThat(holdings.abandoned()).map(Holdings.Holding::name).containsExactly("old-disk");
        }
    }

    @Test
    void aNewerOrDamagedFileIsRefusedAndLeftAsItIs() throws IOException {
        try (Database database = new Database(state)) {
            database.update("PRAGMA user_version = " + (Database.FORMAT + 1));
        }
        byte[] newer = Files.readAllBytes(state.resolve("state.db"));
        assertThatThrownBy(() -> new Holdings(new Database(state)).kept()).hasMessageContaining("Upgrade");
        assertThat(state.resolve("state.db")).hasBinaryContent(newer);
        Files.writeString(state.resolve("state.db"), "no database ".repeat(100));
        assertThatThrownBy(() -> new Holdings(new Database(state)).kept()).hasMessageContaining("cannot be used");
    }
}
