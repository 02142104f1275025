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
            assertThat(new StorageRefs(database).kept()).isEmpty();
        }
        assertThat(state).isEmptyDirectory();
    }

    @Test
    void aFailedTransactionChangesNothing() {
        try (Database database = new Database(state)) {
            StorageRefs refs = new StorageRefs(database);
            refs.set("a", List.of(new StorageRefs.StorageRef("old-disk", RuntimeKind.DOCKER)), "new");
            assertThatThrownBy(() -> database.transaction(() -> {
                        refs.set("a", List.of(), "new");
                        throw new IllegalStateException();
                    }))
                    .isInstanceOf(IllegalStateException.class);
            assertThat(refs.kept()).containsExactly("old-disk");
            refs.set("a", List.of(), "new");
            assertThat(refs.abandoned()).map(StorageRefs.StorageRef::name).containsExactly("old-disk");
        }
    }

    @Test
    void aNewerOrDamagedFileIsRefusedAndLeftAsItIs() throws IOException {
        try (Database database = new Database(state)) {
            database.update("PRAGMA user_version = " + (Database.FORMAT + 1));
        }
        byte[] newer = Files.readAllBytes(state.resolve("state.db"));
        assertThatThrownBy(() -> new StorageRefs(new Database(state)).kept()).hasMessageContaining("Upgrade");
        assertThat(state.resolve("state.db")).hasBinaryContent(newer);
        Files.writeString(state.resolve("state.db"), "no database ".repeat(100));
        assertThatThrownBy(() -> new StorageRefs(new Database(state)).kept()).hasMessageContaining("cannot be used");
    }
}
