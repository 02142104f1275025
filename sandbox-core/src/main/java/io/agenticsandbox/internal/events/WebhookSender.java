package io.agenticsandbox.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Event;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.schema.Json;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Posts one webhook's events in their order. See https://www.standardwebhooks.com for the headers. */
final class WebhookSender {
    static final String SECRET_PREFIX = "whsec_";
    private static final Logger LOG = LoggerFactory.getLogger(WebhookSender.class);
    private static final int MAX_WAITING = 1000;
    private static final List<Integer> PAUSE_SECONDS = List.of(0, 1, 5, 30);

    final WebhookStore.Row row;
    final Webhooks.Info info;
    private final byte[] key;
    private final Predicate<String> isEnabled;
    private final Upstreams upstreams;
    private final BlockingQueue<Event> waiting = new LinkedBlockingQueue<>(MAX_WAITING);
    private final Thread thread = Thread.ofVirtual().unstarted(this::sendAll);

    /** Starts the sender. {@code isEnabled} is called with the webhook's id. */
    WebhookSender(WebhookStore.Row row, Predicate<String> isEnabled, Upstreams upstreams) {
        this.row = row;
        this.info = row.info();
        this.key = Base64.getDecoder().decode(row.secret().substring(SECRET_PREFIX.length()));
        this.isEnabled = isEnabled;
        this.upstreams = upstreams;
        thread.start();
    }

    static Destination destinationOf(URI url) throws ProtocolException {
        boolean isSecure = "https".equals(url.getScheme());
        if (url.getHost() == null || url.getUserInfo() != null || (!isSecure && !"http".equals(url.getScheme()))) {
            throw new ProtocolException("it must be http or https, with a host and no password");
        }
        return Destination.of(url.getHost(), url.getPort() < 0 ? (isSecure ? 443 : 80) : url.getPort());
    }

    void offer(Event event) {
        if ((info.types().isEmpty() || info.types().contains(event.type())) && !waiting.offer(event)) {
            LOG.debug("The webhook {} is too far behind for event {}", info.id(), event.id());
        }
    }

    void dropWaiting() {
        waiting.clear();
    }

    /** Drops the events that have not been delivered. */
    void stop() {
        thread.interrupt();
    }

    private void sendAll() {
        try {
            while (true) {
                send(waiting.take());
            }
        } catch (InterruptedException stopped) {
            // The thread ends.
        }
    }

    private void send(Event event) throws InterruptedException {
        String failure = "";
        for (int pause : PAUSE_SECONDS) {
            Thread.sleep(Duration.ofSeconds(pause));
            try {
                // Checked before each attempt, so that a revocation also stops queued events and retries.
                if (!isEnabled.test(info.id())) {
                    return;
                }
                int status = post(event);
                if (status / 100 == 2) {
                    return;
                }
                failure = "status " + status;
            } catch (Upstreams.PrivateAddressException e) {
                failure = e.getMessage();
                break;
            } catch (IOException | SandboxException e) {
                failure = e.toString();
            }
        }
        LOG.warn("The webhook {} did not get event {}: {}", info.id(), event.id(), failure);
    }

    /** Posts one event. Follows no redirects, and reads only the response's status. */
    private int post(Event event) throws IOException {
        URI url = URI.create(info.url().toASCIIString());
        byte[] body = Json.bytes(event.asJson());
        String stamp = Long.toString(Instant.now().getEpochSecond());
        HttpHead head = HttpHead.request(
                        "POST",
                        (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery()))
                .add("Host", url.getRawAuthority())
                .add("Content-Type", "application/json")
                .add("Content-Length", Integer.toString(body.length))
                .add("Connection", "close")
                .add("webhook-id", "evt_" + event.id())
                .add("webhook-timestamp", stamp)
                .add("webhook-signature", "v1," + sign("evt_" + event.id() + "." + stamp + ".", body));
        Destination destination = destinationOf(url);
        try (Duplex stream = url.getScheme().equals("https")
                ? upstreams.secure(upstreams.openGuarded(destination, null), destination)
                : upstreams.openGuarded(destination, head)) {
            Thread deadline = Upstreams.closeLater(stream);
            try {
                head.write(stream.output());
                stream.output().write(body);
                stream.output().flush();
                return HttpHead.readResponse(stream.input()).status();
            } finally {
                deadline.interrupt();
            }
        }
    }

    private String sign(String start, byte[] body) throws IOException {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, "HmacSHA256"));
            mac.update(start.getBytes(UTF_8));
            return Base64.getEncoder().encodeToString(mac.doFinal(body));
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
    }
}
