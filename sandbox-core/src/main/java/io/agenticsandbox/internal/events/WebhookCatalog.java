package io.agenticsandbox.internal.events;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import com.github.dockerjava.api.model.Info;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Addresses;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Suggestions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.URI;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Every tenant's webhooks. */
public final class WebhookCatalog {
    public static final List<String> TYPES = List.of(
            "sandbox.created",
            "sandbox.started",
            "sandbox.stopped",
            "sandbox.suspended",
            "sandbox.failed",
            "sandbox.deleted",
            "call",
            "gateway",
            "image.built",
            "image.failed");
    private static final int MAX_PER_TENANT = 16;
    private static final int MAX_URL_LENGTH = 2000;

    private final Database database;
    private final Upstreams upstreams;
    private final List<WebhookSender> senders = new CopyOnWriteArrayList<>();

    public WebhookCatalog(Database database, Upstreams upstreams, EventBus eventBus) {
        this.database = database;
        this.upstreams = upstreams;
        eventBus.listen((owner, event) ->
                senders.stream().filter(sender -> sender.owner.sees(owner)).forEach(sender -> sender.offer(event)));
    }

    public void resume() {
        for (JsonObject row : database.query("SELECT * FROM webhooks ORDER BY rowid")) {
            Webhooks.Info info = new Webhooks.Info(
                    row.text("id"),
                    URI.create(row.text("url")),
                    row.text("types").lines().toList(),
                    Instant.parse(row.text("created_at")));
            senders.add(new WebhookSender(
                    new Owner(row.text("tenant"), row.text("namespace")), info, row.text("secret"), upstreams));
        }
    }

    public void close() {
        senders.forEach(WebhookSender::stop);
    }

    /** The rights say which of the operator's routes to private addresses the owner may use. */
    public Webhooks of(Owner owner, Rights rights) {
        return new Webhooks() {
            @Override
            public Created create(URI url, List<String> types) {
                check(url, types, rights);
                Info info = new Info("wh_" + Ids.randomHex(8), url, List.copyOf(types), Instant.now());
                String secret = WebhookSender.SECRET_PREFIX
                        + Base64.getEncoder().encodeToString(HexFormat.of().parseHex(Ids.randomHex(24)));
                database.transaction(() -> {
                    if (database.query("SELECT id FROM webhooks WHERE tenant = ?", owner.tenant())
                                    .size()
                            >= MAX_PER_TENANT) {
                        throw new SandboxException(
                                QUOTA_EXCEEDED, "A tenant may have " + MAX_PER_TENANT + " webhooks. Delete one.");
                    }
                    return database.update(
                            "INSERT INTO webhooks VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                            info.id(),
                            owner.tenant(),
                            owner.namespace(),
                            url.toString(),
                            String.join("\n", types),
                            secret,
                            info.createdAt().toString());
                });
                senders.add(new WebhookSender(owner, info, secret, upstreams));
                return new Created(info, SecretValue.of(secret));
            }

            @Override
            public List<Info> list() {
                return senders.stream()
                        .filter(sender -> owner.sees(sender.owner))
                        .map(sender -> sender.info)
                        .toList();
            }

            @Override
            public void delete(String id) {
                WebhookSender found = senders.stream()
                        .filter(sender ->
                                owner.sees(sender.owner) && sender.info.id().equals(id))
                        .findFirst()
                        .orElseThrow(() -> new SandboxException(NOT_FOUND, "There is no webhook " + quote(id) + "."));
                database.update("DELETE FROM webhooks WHERE id = ?", id);
                senders.remove(found);
                found.stop();
            }
        };
    }

    /** A name is checked when it is dialled, each time. */
    private void check(URI url, List<String> types, Rights rights) {
        types.stream().filter(type -> !TYPES.contains(type)).findFirst().ifPresent(type -> {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "There is no event " + quote(type) + "." + Suggestions.didYouMean(type, TYPES) + " They are "
                            + String.join(", ", TYPES) + ".");
        });
        try {
            if (url.toString().length() > MAX_URL_LENGTH) {
                throw new ProtocolException("it may have " + MAX_URL_LENGTH + " characters");
            }
            Destination destination = WebhookSender.destinationOf(url);
            boolean isPrivate = destination.host().equals("localhost")
                    || (destination.isAddress()
                            && !Addresses.isPublic(InetAddress.getAllByName(destination.host())[0]));
            if (upstreams.routed().contains(destination) ? !rights.reaches(destination) : isPrivate) {
                throw new SandboxException(
                        DENIED,
                        destination
                                + " is not a public address. The operator can open it with --route and --allow-host.");
            }
        } catch (IOException e) {
            throw new SandboxException(INVALID_ARGUMENT, "The url cannot be used: " + e.getMessage() + ".", e);
        }
    }
}
