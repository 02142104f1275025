package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.FileAccess;
import io.agenticsandbox.Integration;
import io.agenticsandbox.IntegrationChoice;
import io.agenticsandbox.Network;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.policy.Owner;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What a server does with the sandboxes that an earlier one stored. */
@Timeout(120)
class RestartTest {
    @TempDir
    Path folder;

    private TestServer server;

    @BeforeEach
    void open() throws Exception {
        server = new TestServer(folder.resolve("state")).start();
    }

    @AfterEach
    void close() {
        server.close();
    }

    @Test
    void pagesCoverLoadedAndStoredSandboxesOnceAndLoadNone() throws Exception {
        for (String name : List.of("a", "b", "c", "d")) {
            server.create(name);
        }
        server.start();
        TestServer.call(server.session, "b");
        server.session.acquire(Target.EPHEMERAL);

        SandboxPage first = server.session.page(SandboxQuery.all().withLimit(3));
        assertThat(first.sandboxes())
                .map(SandboxInfo::state)
                .containsExactly(State.STOPPED, State.RUNNING, State.STOPPED);
        assertThat(server.service.lifecycle.registry().all()).hasSize(2);

        server.session.delete(Target.existing("c"));
        SandboxPage second = server.session.page(
                SandboxQuery.all().withLimit(2).withCursor(first.nextCursor().orElseThrow()));
        assertThat(second.sandboxes()).map(info -> info.name().orElse("")).containsExactly("d", "");
        assertThat(second.nextCursor()).isEmpty();
        assertThatThrownBy(() -> server.session.page(SandboxQuery.all().withCursor("x")))
                .hasMessageContaining("next_cursor");
    }

    @Test
    void storedSandboxesKeepTheirNamesKeysAndQuota() throws Exception {
        Tenant small = Tenant.named("small").withMaxSandboxes(2L);
        String id = server.sessionOf(small)
                .launch(SandboxOptions.defaults(), Optional.of("key"), "body")
                .id();
        server.sessionOf(small).acquire(Target.of("named")).close();
        server.create("taken");

        server.start();
        Session session = server.sessionOf(small);
        assertThatThrownBy(() -> session.acquire(Target.EPHEMERAL)).hasMessageContaining("quota of 2 sandboxes");
        assertThat(session.launch(SandboxOptions.defaults(), Optional.of("key"), "body")
                        .id())
                .isEqualTo(id);
        assertThatThrownBy(() -> session.acquire(Target.EPHEMERAL)).hasMessageContaining("quota of 2 sandboxes");
        assertThatThrownBy(() -> server.create("taken")).hasMessageContaining("exists");
        session.delete(Target.existing("named"));
        session.acquire(Target.EPHEMERAL).close();
    }

    @Test
    void unusedStoredSandboxesExpireWithoutBeingAskedFor() throws Exception {
        Duration retain = Duration.ofDays(1);
        server.create("old");
        server.create("kept", SandboxOptions.defaults().withPreserve(true));
        server.stop();
        server.clock.advance(retain.multipliedBy(2));

        server.start(server.defaults.withRetain(retain));
        server.service.lifecycle.recovery().loadUnusedFor(retain);
        server.clock.advance(Duration.ZERO);
        assertThat(server.names()).containsExactly("kept");
    }

    @Test
    void aServerThatIsEndingSaysSoInsteadOfDenyingItsSandboxes() throws Exception {
        server.create("box");
        Session session = server.session;
        server.stop();
        assertThatThrownBy(() -> session.list(Map.of())).hasMessageContaining("shutting down");
        assertThatThrownBy(() -> session.controls("box")).hasMessageContaining("shutting down");
        assertThatThrownBy(() -> session.acquire(Target.of("box"))).hasMessageContaining("shutting down");
    }

    @Test
    void theBaselineIsStoredOnceAndOutlastsAServerWithoutTheWorkspace() throws Exception {
        Path project = Files.createDirectory(folder.resolve("project"));
        Files.writeString(project.resolve("notes.txt"), "one\n");
        Settings withProject = server.defaults.withFiles(FileAccess.defaults().withWorkspace(project));
        server.start(withProject);
        try (Sandbox box = server.session.acquire(Target.of("box"))) {
            box.saveCheckpoint(Optional.empty());
            box.saveCheckpoint(Optional.empty());
        }
        server.start();
        try (Sandbox box = server.session.acquire(Target.of("box"))) {
            box.saveCheckpoint(Optional.of("without"));
            box.restoreCheckpoint("without");
        }
        assertThat(server.database.column("SELECT files FROM baselines"))
                .singleElement()
                .asString()
                .contains("notes.txt");
        assertThat(server.database
                        .column("SELECT spec || status FROM sandboxes")
                        .getFirst())
                .doesNotContain("notes.txt");

        Files.writeString(project.resolve("notes.txt"), "one\ntwo\n");
        server.start(withProject);
        assertThat(TestServer.call(server.session, "box")).anyMatch(notice -> notice.contains("has changed"));
        server.session.delete(Target.existing("box"));
        assertThat(server.database.number("SELECT count(*) FROM baselines")).isZero();
    }

    @Test
    void whatOneServerWithdrawsTheNextCanGrantAgain() throws Exception {
        Integration git = Integration.of(Integration.Type.GIT, URI.create("https://git.test"))
                .withAllowedRepos(List.of("git.test/acme/*"));
        Settings withGit = server.defaults.withNetwork(Network.defaults().withOffers(List.of(git)));
        server.start(withGit);
        server.create(
                "box", SandboxOptions.defaults().withIntegrations(List.of(IntegrationChoice.of(Integration.Type.GIT))));

        server.start();
        TestServer.call(server.session, "box");
        assertThat(integrationsOf("box")).isEmpty();

        server.start(withGit);
        assertThat(integrationsOf("box")).map(Integration::type).containsExactly(Integration.Type.GIT);
    }

    private List<Integration> integrationsOf(String name) throws InterruptedException {
        return server.service
                .lifecycle
                .recovery()
                .find(Owner.OPERATOR, name)
                .orElseThrow()
                .grant()
                .integrations();
    }
}
