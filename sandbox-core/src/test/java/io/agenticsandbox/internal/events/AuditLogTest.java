package io.agenticsandbox.internal.events;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditLogTest {
    private static final long MAX_FILE_BYTES = 1000;

    @TempDir
    Path state;

    @Test
    void aBusyTenantRotatesOnlyItsOwnFileAndTheCombinedOne() throws IOException {
        AuditLog log = new AuditLog(state, MAX_FILE_BYTES);
        log.add("quiet", entry("keep"));
        assertThat(state.resolve("audit.log")).content().contains("keep");
        for (int index = 0; index < 100; index++) {
            log.add("busy", entry("x".repeat(100)));
        }
        log.close();

        assertThat(state.resolve("audit/quiet.log")).hasContent("{\"input\":\"keep\"}");
        assertThat(state.resolve("audit.log.3")).content().doesNotContain("keep");
        assertThat(Folders.list(state.resolve("audit")))
                .allSatisfy(file -> assertThat(Files.size(file)).isLessThan(MAX_FILE_BYTES + 200))
                .map(file -> String.valueOf(file.getFileName()))
                .containsExactlyInAnyOrder("quiet.log", "busy.log", "busy.log.1", "busy.log.2", "busy.log.3");
    }

    @Test
    void aFileThatWasClosedForOtherTenantsIsContinued() throws IOException {
        AuditLog log = new AuditLog(state, MAX_FILE_BYTES);
        log.add("first", entry("one"));
        for (int index = 0; index < AuditLog.MAX_OPEN_TENANT_FILES; index++) {
            log.add("other" + index, entry("x"));
        }
        log.add("first", entry("two"));
        log.close();

        assertThat(Files.readAllLines(state.resolve("audit/first.log")))
                .containsExactly("{\"input\":\"one\"}", "{\"input\":\"two\"}");
    }

    @Test
    void aTenantsNameDoesNotChooseTheFolder() throws IOException {
        AuditLog log = new AuditLog(state, MAX_FILE_BYTES);
        log.add("../outside", entry("one"));
        log.close();

        assertThat(Folders.list(state)).containsExactlyInAnyOrder(state.resolve("audit"), state.resolve("audit.log"));
        assertThat(Folders.list(state.resolve("audit"))).hasSize(1);
    }

    private static JsonObject entry(String input) {
        return new JsonObject().put("input", input);
    }
}
