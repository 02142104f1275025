package io.agenticsandbox.internal.lifecycle.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Lease;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.lifecycle.model.Phase;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.policy.StoredTenant;
import java.io.InputStream;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The parts of a format-1 row that the kept state folder lacks: baselines, a VM's snapshot, a lease and an error. */
class MigrationTest {
    private static final String CHECKOUT =
            "{'root': '/project', 'files': [['%s', 'FILE', 420, 4, 1700000000000, '', -5]]}";
    private static final String DOCUMENT = """
            {'id': 'sb_1', 'created_at': '2026-01-02T03:04:05.120Z', 'tenant': {'name': 'acme', 'token': 'tok_1', 'disk': 99},
             'namespace': 'n', 'name': 'box', 'made_inside': false, 'request': {'key': 'k', 'digest': 'd'},
             'labels': {'a': 'b'}, 'preserve': true, 'ingress': [8080], 'timeout_ms': 5000, 'idle_timeout_ms': 6000,
             'runtime': 'QEMU', 'image': 'base', 'vcpu': 2, 'memory': 1024, 'disk': 2048, 'gpu': false,
             'volumes': [{'name': 'v', 'storage': 'volume-1', 'path': '/data', 'size': 9, 'read_only': true}],
             'env': {'A': 'b'}, 'rights': [{'hosts': []}, {'capabilities': ['git']}], 'narrowed': true,
             'integrations': [{'type': 'GIT', 'credentials': 'c', 'endpoint': 'git.test', 'repos': ['r'], 'bucket': '',
                               'prefix': '', 'read_only': true}],
             'storage': 'disk-1', 'state': 'FAILED', 'state_since': '2026-01-03T00:00:00Z', 'error': 'internal: broken',
             'suspension': {'snapshot': {'storage': 'snapshot-1', 'snapshot': true}, 'variables': false, 'losses': []},
             'checkpoints': [
               {'storage': 'state-2', 'losses': ['a socket'], 'checkout': EARLY, 'name': 'z', 'created_at': '2026-01-02T04:00:00Z'},
               {'storage': 'snapshot-3', 'snapshot': true, 'name': 'a', 'created_at': '2026-01-02T05:00:00Z'}],
             'checkout': LATE, 'lease': {'token': 'lease_1', 'expires_at': '2026-01-04T00:00:00Z'}}
            """;

    @Test
    void aFormat1RowKeepsEveryPart(@TempDir Path state) throws Exception {
        try (java.sql.Connection old = DriverManager.getConnection("jdbc:sqlite:" + state.resolve("state.db"));
                Statement statement = old.createStatement();
                InputStream format1 = Database.class.getResourceAsStream("1.sql")) {
            String document = DOCUMENT.replace("EARLY", CHECKOUT.formatted("early"))
                    .replace("LATE", CHECKOUT.formatted("late"))
                    .replace('\'', '"');
            statement.executeUpdate(new String(format1.readAllBytes(), UTF_8) + "PRAGMA user_version = 1;"
                    + "INSERT INTO sandboxes VALUES ('sb_1', 'serve', 'acme', 'n', 'box', 'sb_1', 'old', '" + document
                    + "')");
        }
        try (Database database = new Database(state)) {
            SqliteSandboxStore store = new SqliteSandboxStore(database, "serve", () -> "new");
            SandboxStore.Row row = store.withRequestKey(new ScopedName(new Owner("acme", "n"), "k"))
                    .getFirst();
            assertThat(row.spec())
                    .isEqualTo(new SandboxSpec(
                            "sb_1",
                            Instant.parse("2026-01-02T03:04:05.120Z"),
                            new StoredTenant("acme", "tok_1", null, null, null, 99L, null),
                            "n",
                            "box",
                            null,
                            "sb_1",
                            false,
                            false,
                            new SandboxSpec.Request("k", "d"),
                            false,
                            true,
                            true,
                            List.of(8080),
                            RuntimeKind.QEMU,
                            "base",
                            null,
                            2,
                            1024,
                            2048,
                            false,
                            List.of(new SandboxSpec.Volume("v", "volume-1", "/data", 9, true)),
                            Map.of("A", "b"),
                            List.of(
                                    new Rights.Level(List.of(), null, null),
                                    new Rights.Level(null, List.of("git"), null)),
                            true,
                            List.of(new IntegrationChoices.Stored(
                                    Integration.Type.GIT, "c", "git.test", List.of("r"), "", "", true, null)),
                            null,
                            null));
            assertThat(row.status())
                    .isEqualTo(new SandboxStatus(
                            1,
                            Phase.IDLE,
                            State.FAILED,
                            Instant.parse("2026-01-03T00:00:00Z"),
                            "internal: broken",
                            Map.of("a", "b"),
                            5000L,
                            6000L,
                            new Lease("lease_1", Instant.parse("2026-01-04T00:00:00Z")),
                            "disk-1",
                            null,
                            null,
                            new SandboxStatus.Suspension(
                                    new SandboxStatus.StateRef("snapshot-1", true, List.of(), null), false, List.of()),
                            List.of(
                                    new SandboxStatus.CheckpointRef(
                                            "z",
                                            Instant.parse("2026-01-02T04:00:00Z"),
                                            new SandboxStatus.StateRef(
                                                    "state-2", false, List.of("a socket"), "sb_1-checkpoint-0")),
                                    new SandboxStatus.CheckpointRef(
                                            "a",
                                            Instant.parse("2026-01-02T05:00:00Z"),
                                            new SandboxStatus.StateRef("snapshot-3", true, List.of(), null))),
                            "sb_1-disk-0",
                            List.of(),
                            null));
            assertThat(database.number("SELECT created FROM sandboxes"))
                    .isEqualTo(Position.of(row.spec()).createdNanos());
            assertThat(store.baseline("sb_1-disk-0").orElseThrow().filesAsJson())
                    .isEqualTo("[[\"late\",\"FILE\",420,4,1700000000000,\"\",-5]]");
            assertThat(store.baseline("sb_1-checkpoint-0").orElseThrow().filesAsJson())
                    .contains("early");
        }
    }
}
