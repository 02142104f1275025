package io.agenticsandbox.internal.events;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Addresses;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.Suggestions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.URI;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;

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
    private static final int MAX_URL_LENGTH = 2000;

    private final WebhookStore store;
    private final Upstreams upstreams;
    private final List<WebhookSender> senders = new CopyOnWriteArrayList<>();

    public WebhookCatalog(Database database, Upstreams upstreams, EventBus eventBus) {
        this.store = new WebhookStore(database);
        this.upstreams = upstreams;
        eventBus.listen((owner, event) -> {
            for (WebhookSender sender : senders) {
                if (sender.row.owner().sees(owner)) {
                    sender.offer(event);
                }
            }
        });
    }

    /** Starts a sender for each stored webhook. */
    public void resume() {
        store.all().forEach(row -> senders.add(new WebhookSender(row, store::isEnabled, upstreams)));
    }

    public void close() {
        senders.forEach(WebhookSender::stop);
    }

    /** The rights say which of the operator's routes to private addresses the caller may use. */
    public Webhooks of(Tenant caller, Owner owner, Rights rights) {
        return new Webhooks() {
            @Override
            public Created create(URI url, List<String> types) {
                check(url, types, rights);
                String secret = WebhookSender.SECRET_PREFIX
                        + Base64.getEncoder().encodeToString(HexFormat.of().parseHex(Ids.randomHex(24)));
                WebhookStore.Row row = new WebhookStore.Row(
                        "wh_" + Ids.randomHex(8),
                        owner.tenant(),
                        owner.namespace(),
                        url,
                        String.join("\n", types),
                        secret,
                        Instant.now());
                store.insert(row, caller);
                senders.add(new WebhookSender(row, store::isEnabled, upstreams));
                return new Created(row.info(), SecretValue.of(secret));
            }

            @Override
            public List<Info> list() {
                return visibleTo(owner).map(sender -> sender.info).toList();
            }

            @Override
            public Set<String> disabled() {
                return visibleTo(owner)
                        .map(sender -> sender.info.id())
                        .filter(id -> !store.isEnabled(id))
                        .collect(Collectors.toUnmodifiableSet());
            }

            @Override
            public Info enable(String id) {
                WebhookSender sender = find(owner, id);
                check(sender.info.url(), sender.info.types(), rights);
                if (!store.isEnabled(id)) {
                    sender.dropWaiting();
                }
                if (!store.enable(id, caller)) {
                    throw missing(id);
                }
                return sender.info;
            }

            @Override
            public void delete(String id) {
                WebhookSender sender = find(owner, id);
                store.delete(id);
                senders.remove(sender);
                sender.stop();
            }
        };
    }

    private Stream<WebhookSender> visibleTo(Owner owner) {
        return senders.stream().filter(sender -> owner.sees(sender.row.owner()));
    }

    private WebhookSender find(Owner owner, String id) {
        return visibleTo(owner)
                .filter(sender -> sender.info.id().equals(id))
                .findFirst()
                .orElseThrow(() -> missing(id));
    }

    private static SandboxException missing(String id) {
        return new SandboxException(NOT_FOUND, "There is no webhook " + quote(id) + ".");
    }

    /** A host name is not resolved here. Its addresses are checked at each connection. */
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
            if (upstreams.routed().contains(destination)
                    ? !rights.reaches(destination, "POST", url.getRawPath())
                    : isPrivate) {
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
