package io.agenticsandbox.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Event;
import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StoredTokens;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WebhookCatalogTest {
    private static final URI URL = URI.create("http://hook.test/events");
    private static final Owner ACME = new Owner("acme", "");

    @TempDir
    Path state;

    private ServerSocket receiver;
    private Database database;
    private Upstreams upstreams;
    private Rights rights;
    private EventBus bus;
    private WebhookCatalog catalog;

    @BeforeEach
    void start() throws IOException {
        receiver = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        receiver.setSoTimeout(120_000);
        Network network = Network.defaults()
                .withAllowedHosts(List.of("hook.test"))
                .withRoutes(Map.of("hook.test:80", "127.0.0.1:" + receiver.getLocalPort()));
        Settings settings = Settings.defaults().withStateDir(state).withNetwork(network);
        database = new Database(state);
        upstreams = new Upstreams(network, new Trust(List.of()));
        rights = Rights.ofOperator(settings, upstreams.routed());
        bus = new EventBus(settings);
        catalog = new WebhookCatalog(database, upstreams, bus);
    }

    @AfterEach
    void stop() throws IOException {
        catalog.close();
        bus.close();
        database.close();
        receiver.close();
    }

    @Test
    void aWebhookFollowsTheTokenThatMadeOrLastEnabledIt() {
        Tenant old = token("acme");
        Tenant current = token("acme");
        String id = create(old);
        String other = create(current);
        revoke(old);
        assertThat(webhooks(current).disabled()).containsExactly(id);

        catalog.close();
        catalog = new WebhookCatalog(database, upstreams, bus);
        catalog.resume();
        assertThat(webhooks(current).disabled()).containsExactly(id);

        assertThat(webhooks(current).enable(id).url()).isEqualTo(URL);
        assertThat(webhooks(current).disabled()).isEmpty();
        revoke(current);
        assertThat(webhooks(token("acme")).disabled()).containsExactlyInAnyOrder(id, other);
    }

    @Test
    void anotherTenantCannotEnableIt() {
        Tenant old = token("acme");
        String id = create(old);
        revoke(old);
        assertThatThrownBy(() -> webhooks(token("other")).enable(id)).hasMessageContaining("There is no webhook");
        assertThat(webhooks(token("acme")).disabled()).containsExactly(id);
    }

    @Test
    void aWebhookOfFormatOneEndsWithAnyTokenThatMayHaveMadeIt() {
        Tenant maker = token("acme");
        Tenant earlier = token("acme");
        Tenant foreign = token("other");
        String id = create(maker);
        database.update("UPDATE webhooks SET token = NULL, created_at = '2020-06-01T00:00:00.123456789Z'");
        database.update("UPDATE tokens SET created_at = '2020-01-01T00:00:00Z'");
        database.update(
                "UPDATE tokens SET revoked_at = '2020-02-01T00:00:00Z' WHERE id = ?",
                earlier.tokenId().orElseThrow());
        revoke(foreign);
        revoke(token("acme"));
        assertThat(webhooks(maker).disabled()).isEmpty();
        revoke(maker);
        assertThat(webhooks(token("acme")).disabled()).containsExactly(id);
    }

    @Test
    void enablingDoesNotSendTheEventsOfTheDisabledTime() throws IOException {
        Tenant old = token("acme");
        String id = create(old);
        publish("first");
        try (Socket unanswered = receiver.accept()) {
            revoke(old);
            publish("while-disabled");
            assertThat(webhooks(token("acme")).enable(id).id()).isEqualTo(id);
            publish("after-enabling");
            assertThat(answer(unanswered, 204)).contains("first");
        }
        assertThat(answer(receiver.accept(), 204)).contains("after-enabling");
    }

    @Test
    void aDisabledWebhookGetsNeitherARetryNorAQueuedEvent() throws IOException {
        Iterator<Boolean> isEnabled = List.of(true, false, false, true).iterator();
        WebhookStore.Row row = new WebhookStore.Row("wh_1", "acme", "", URL, "", "whsec_AAAA", Instant.EPOCH);
        WebhookSender sender = new WebhookSender(row, id -> isEnabled.next(), upstreams);
        try {
            List.of("refused", "queued", "after-enabling").forEach(reason -> sender.offer(publish(reason)));
            assertThat(answer(receiver.accept(), 500)).contains("refused");
            assertThat(answer(receiver.accept(), 204)).contains("after-enabling");
        } finally {
            sender.stop();
        }
    }

    private Event publish(String reason) {
        return bus.publish(ACME, "sandbox", new EventDetails.SandboxStopped(reason));
    }

    /** Returns the request. */
    private static String answer(Socket connection, int status) throws IOException {
        try (connection) {
            connection.getOutputStream().write(("HTTP/1.1 " + status + " Status\r\n\r\n").getBytes(UTF_8));
            return new String(connection.getInputStream().readAllBytes(), UTF_8);
        }
    }

    private String create(Tenant caller) {
        return webhooks(caller).create(URL, List.of()).info().id();
    }

    private Webhooks webhooks(Tenant caller) {
        return catalog.of(caller, new Owner(caller.name(), ""), rights);
    }

    private Tenant token(String tenant) {
        return new StoredTokens(database).create(Tenant.named(tenant)).info().tenant();
    }

    private void revoke(Tenant caller) {
        new StoredTokens(database).revoke(caller.tokenId().orElseThrow());
    }
}
