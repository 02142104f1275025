package io.agenticsandbox.server.rest;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Lease;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.Usage;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.config.SpecParser;
import java.io.IOException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Sandboxes' records and states. */
final class SandboxRoutes {
    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);
    private static final Duration DEFAULT_LEASE = Duration.ofMinutes(5);

    private SandboxRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives("createSandbox", SandboxRoutes::create);
        routes.gives("listSandboxes", SandboxRoutes::list);
        routes.gives("getSandbox", call -> asJson(call.controls().info()));
        routes.gives("updateSandbox", SandboxRoutes::update);
        routes.does(
                "deleteSandbox",
                call -> call.session().delete(Target.of(call.arguments().text("sandbox"))));
        routes.gives("start", call -> {
            try (Sandbox sandbox = call.acquire()) {
                return asJson(sandbox.info());
            }
        });
        routes.gives("stop", call -> {
            call.controls().stop();
            return asJson(call.controls().info());
        });
        routes.gives("suspend", call -> {
            call.controls().suspend();
            return asJson(call.controls().info());
        });
        routes.gives("wait", SandboxRoutes::await);
        routes.gives("getUsage", call -> {
            Usage usage = call.controls().usage().orElse(new Usage(Duration.ZERO, 0));
            return new JsonObject()
                    .put("cpu_seconds", seconds(usage.processorTime()))
                    .put("memory_bytes", usage.memoryBytes());
        });
        routes.gives("listChildren", call -> {
            Optional<String> parent = Optional.of(call.controls().info().id());
            return asJson(call.session().listAll(Map.of()).stream()
                    .filter(info -> info.parent().equals(parent))
                    .toList());
        });
        routes.gives("lease", call -> {
            Lease lease = call.controls().lease(call.duration("ttl").orElse(DEFAULT_LEASE));
            return new JsonObject()
                    .put("lease", lease.token())
                    .put("expires_at", lease.expiresAt().toString());
        });
        routes.does("endLease", call -> call.controls().endLease());
        routes.gives(
                "listPorts",
                call -> new JsonObject()
                        .put(
                                "ports",
                                call.controls().info().ports().entrySet().stream()
                                        .map(port -> asJson(port.getKey(), port.getValue()))
                                        .toList()));
        routes.gives("exposePort", call -> {
            int port = (int) Math.min(call.arguments().integer("port").orElseThrow(), Integer.MAX_VALUE);
            try (Sandbox sandbox = call.acquire()) {
                return asJson(port, sandbox.expose(port));
            }
        });
        routes.does(
                "withdrawPort",
                call -> call.controls()
                        .withdraw(call.arguments()
                                .string("port")
                                .filter(port -> port.matches("\\d{1,5}"))
                                .map(Integer::parseInt)
                                .orElse(0)));
    }

    private static JsonObject create(RestCall call) throws IOException, InterruptedException {
        byte[] body = RestCall.body(call.request(), SpecParser.MAX_BYTES);
        SandboxInfo info = call.session()
                .launch(
                        SpecParser.ofRequest("The body", body),
                        Optional.ofNullable(call.request().getHeader("Idempotency-Key"))
                                .filter(key -> !key.isEmpty()),
                        digest(body));
        call.response().setHeader("Location", RestSchema.ROOT + "/sandboxes/" + info.id());
        return asJson(info);
    }

    private static JsonObject list(RestCall call) {
        Map<String, String> labels = new HashMap<>();
        for (String label : call.arguments().strings("label")) {
            String value = label.substring(label.indexOf('=') + 1);
            if (!labels.computeIfAbsent(label.substring(0, label.indexOf('=')), key -> value)
                    .equals(value)) {
                return asJson(List.of());
            }
        }
        return asJson(
                call.arguments().flag("all_namespaces")
                        ? call.session().listAll(labels)
                        : call.session().list(labels));
    }

    private static JsonObject update(RestCall call) throws InterruptedException {
        SandboxOptions wanted = SandboxOptions.defaults();
        wanted = call.duration("timeout").map(wanted::withTimeout).orElse(wanted);
        wanted = call.duration("idle_timeout").map(wanted::withIdleTimeout).orElse(wanted);
        Controls controls = call.controls();
        controls.update(wanted.withLabels(
                call.arguments().has("labels")
                        ? call.arguments().stringMap("labels")
                        : controls.info().labels()));
        return asJson(controls.info());
    }

    private static JsonObject await(RestCall call) throws InterruptedException {
        SandboxInfo.State wanted = SandboxInfo.State.valueOf(
                call.arguments().string("state").orElse("running").toUpperCase(Locale.ROOT));
        SandboxInfo info = call.controls().await(wanted, call.patience(DEFAULT_WAIT));
        return new JsonObject()
                .put("state", info.state().label())
                .put("ready", info.state() == wanted)
                .put("error", info.error().orElse(null));
    }

    private static JsonObject asJson(List<SandboxInfo> sandboxes) {
        return new JsonObject()
                .put("sandboxes", sandboxes.stream().map(SandboxRoutes::asJson).toList());
    }

    private static JsonObject asJson(int port, URI url) {
        return new JsonObject().put("port", port).put("url", url.toString());
    }

    private static JsonObject asJson(SandboxInfo info) {
        JsonObject ports = new JsonObject();
        info.ports().forEach((port, url) -> ports.put(port.toString(), url.toString()));
        List<JsonObject> volumes = info.volumes().stream()
                .map(volume -> new JsonObject()
                        .put("name", volume.volume())
                        .put("path", volume.path())
                        .put("size_bytes", volume.sizeBytes().orElseThrow())
                        .put("mode", volume.readOnly().orElseThrow() ? "ro" : "rw"))
                .toList();
        return new JsonObject()
                .put("id", info.id())
                .put("name", info.name().orElse(null))
                .put("state", info.state().label())
                .put("error", info.error().orElse(null))
                .put("runtime", info.runtime().label())
                .put("isolation", info.isolation().label())
                .put(
                        "created_at",
                        info.createdAt().truncatedTo(ChronoUnit.MILLIS).toString())
                .put("parent", info.parent().orElse(null))
                .putIfSet("namespace", info.namespace())
                .put("image", info.image())
                .put("vcpu", info.vcpu())
                .put("memory_bytes", info.memoryBytes())
                .put("disk_bytes", info.diskBytes())
                .put("labels", new TreeMap<>(info.labels()))
                .put("allowed_hosts", info.allowedHosts())
                .put("capabilities", info.capabilities())
                .put("ports", ports)
                .put("volumes", volumes)
                .put("timeout", info.timeout().map(SandboxRoutes::seconds).orElse(null))
                .put(
                        "idle_timeout",
                        info.idleTimeout().map(SandboxRoutes::seconds).orElse(null))
                .put("on_exit", info.preserve() ? "preserve" : "cleanup")
                .put("durable", info.durable())
                .put("leased_until", info.leasedUntil().map(Instant::toString).orElse(null));
    }

    private static double seconds(Duration time) {
        return time.toMillis() / 1e3;
    }

    private static String digest(byte[] body) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(body));
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }
}
