package io.agenticsandbox.server.rest;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.BlockingWebSocket;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Logs, events and webhooks. */
final class EventRoutes {

    private EventRoutes() {}

    static void addTo(Handlers routes) {
        routes.does(
                "logs",
                call -> send(
                        call,
                        call.controls().logs(call.since(), call.arguments().flag("follow")),
                        true));
        routes.does(
                "imageLogs",
                call -> send(call, call.session().images().log(call.arguments().text("image")), true));
        routes.does(
                "ephemeralLogs",
                call -> send(
                        call, call.session().ephemeralLogs(), call.arguments().flag("follow")));
        routes.does("events", call -> {
            // A reconnecting browser sends this header along with its original query.
            Optional<String> after = Optional.ofNullable(call.request().getHeader("Last-Event-ID"))
                    .filter(id -> id.matches("\\d{1,18}"))
                    .or(() -> call.arguments().string("after"));
            boolean follow = !call.arguments().has("follow") || call.arguments().flag("follow");
            send(call, call.session().events(after.map(Long::parseLong).orElse(follow ? Long.MAX_VALUE : 0)), follow);
        });
        routes.gives("createWebhook", call -> {
            Webhooks.Created created = call.session()
                    .webhooks()
                    .create(url(call.arguments().text("url")), call.arguments().strings("events"));
            return asJson(created.info(), true).put("secret", created.secret().reveal());
        });
        routes.gives("listWebhooks", call -> {
            Webhooks webhooks = call.session().webhooks();
            List<Webhooks.Info> all = webhooks.list();
            Set<String> disabled = webhooks.disabled();
            return new JsonObject()
                    .put(
                            "webhooks",
                            all.stream()
                                    .map(info -> asJson(info, !disabled.contains(info.id())))
                                    .toList());
        });
        routes.gives(
                "enableWebhook",
                call -> asJson(call.session().webhooks().enable(call.arguments().text("id")), true));
        routes.does(
                "deleteWebhook",
                call -> call.session().webhooks().delete(call.arguments().text("id")));
    }

    private static void send(RestCall call, Feed feed, boolean waits) throws IOException, InterruptedException {
        if (BlockingWebSocket.isRequested(call.request())) {
            BlockingWebSocket.accept(
                    call.request(), call.response(), call.stillAllowed(), socket -> send(socket, feed, waits));
            return;
        }
        boolean asEvents = call.accepts(Responses.EVENT_STREAM);
        String type = asEvents ? Responses.EVENT_STREAM : Responses.LINES;
        try (feed) {
            Responses.stream(call.response(), type, "");
            while (call.stillAllowed().getAsBoolean()) {
                Optional<Event> next = feed.next(waits ? Responses.HEARTBEAT : Duration.ZERO);
                if (next.isEmpty() && (!waits || feed.hasEnded())) {
                    return;
                }
                Responses.stream(
                        call.response(),
                        type,
                        next.map(event -> asEvents
                                        ? "id: " + event.id() + "\n"
                                                + Responses.event(event.type(), Json.text(event.asJson()))
                                        : Json.text(event.asJson()) + "\n")
                                .orElse(asEvents ? Responses.HEARTBEAT_EVENT : "\n"));
            }
        }
    }

    /** A browser opens only six HTTP connections to a server, and WebSockets do not count among them. */
    private static void send(BlockingWebSocket socket, Feed feed, boolean waits)
            throws IOException, InterruptedException {
        try (feed) {
            socket.discardInput();
            while (socket.isOpen()) {
                Optional<Event> next = feed.next(waits ? Responses.HEARTBEAT : Duration.ZERO);
                if (next.isPresent()) {
                    socket.send(next.get().asJson());
                } else if (!waits || feed.hasEnded()) {
                    return;
                } else {
                    // Browsers do not expose pings to a page, so an empty object is the heartbeat.
                    socket.send(Map.of());
                }
            }
        }
    }

    private static URI url(String text) {
        try {
            return new URI(text);
        } catch (URISyntaxException e) {
            throw new InvalidValueException("url must be a URL, not " + quote(text) + ".");
        }
    }

    private static JsonObject asJson(Webhooks.Info info, boolean enabled) {
        return new JsonObject()
                .put("id", info.id())
                .put("url", info.url().toString())
                .put("events", info.types())
                .put("enabled", enabled)
                .put("created_at", info.createdAt().toString());
    }
}
