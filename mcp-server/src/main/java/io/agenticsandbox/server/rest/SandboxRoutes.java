package io.agenticsandbox.server.rest;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Lease;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.Target;
import io.agenticsandbox.Usage;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.config.SpecParser;
import java.io.IOException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Routes that manage sandboxes and their states. */
final class SandboxRoutes {
    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);
    private static final Duration DEFAULT_LEASE = Duration.ofMinutes(5);

    record ListRequest(
            @Nullable List<String> label,
            boolean allNamespaces,
            @Nullable Long limit,
            @Nullable String cursor) {}

    record SandboxList(
            List<SandboxBody> sandboxes, @Nullable String nextCursor) {
        static SandboxList of(SandboxPage page) {
            return new SandboxList(
                    page.sandboxes().stream().map(SandboxBody::of).toList(),
                    page.nextCursor().orElse(null));
        }
    }

    record UpdateRequest(
            @Nullable Map<String, String> labels,
            @Nullable String timeout,
            @Nullable String idleTimeout,
            @Nullable Long vcpu,
            @Nullable String memory,
            @Nullable String disk) {}

    record WaitRequest(@Nullable String state, @Nullable String timeout) {}

    record Waited(String state, boolean ready, @Nullable String error) {}

    record UsageBody(double cpuSeconds, long memoryBytes) {
        static UsageBody of(Usage usage) {
            return new UsageBody(SandboxBody.seconds(usage.processorTime()), usage.memoryBytes());
        }
    }

    record LeaseRequest(@Nullable String ttl) {}

    record LeaseBody(String lease, String expiresAt) {}

    record PortRequest(long port) {}

    record Port(int port, URI url) {}

    record PortList(List<Port> ports) {}

    private SandboxRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives("createSandbox", SandboxRoutes::create);
        routes.gives("listSandboxes", SandboxRoutes::list);
        routes.gives("getSandbox", call -> SandboxBody.of(call.controls().info()));
        routes.gives("updateSandbox", SandboxRoutes::update);
        routes.does(
                "deleteSandbox",
                call -> call.session().delete(Target.of(call.path().text("sandbox"))));
        routes.gives("start", call -> {
            try (Sandbox sandbox = call.acquire()) {
                return SandboxBody.of(sandbox.info());
            }
        });
        routes.gives("stop", call -> {
            call.controls().stop();
            return SandboxBody.of(call.controls().info());
        });
        routes.gives("suspend", call -> {
            call.controls().suspend();
            return SandboxBody.of(call.controls().info());
        });
        routes.gives("wait", SandboxRoutes::await);
        routes.gives("getUsage", call -> UsageBody.of(call.controls().usage().orElse(new Usage(Duration.ZERO, 0))));
        routes.gives("listChildren", call -> {
            SandboxQuery children = SandboxQuery.all()
                    .withAllNamespaces(true)
                    .withParent(call.controls().info().id());
            return SandboxList.of(call.session().page(children));
        });
        routes.gives("lease", call -> {
            Lease lease = call.controls()
                    .lease(RestCall.duration(
                                    "ttl", call.bind(LeaseRequest.class).ttl())
                            .orElse(DEFAULT_LEASE));
            return new LeaseBody(lease.token(), lease.expiresAt().toString());
        });
        routes.does("endLease", call -> call.controls().endLease());
        routes.gives(
                "listPorts",
                call -> new PortList(call.controls().info().ports().entrySet().stream()
                        .map(port -> new Port(port.getKey(), port.getValue()))
                        .toList()));
        routes.gives("exposePort", call -> {
            int port = (int) Math.min(call.bind(PortRequest.class).port(), Integer.MAX_VALUE);
            try (Sandbox sandbox = call.acquire()) {
                return new Port(port, sandbox.expose(port));
            }
        });
        routes.does("withdrawPort", call -> {
            String port = call.path().text("port");
            call.controls().withdraw(port.matches("\\d{1,5}") ? Integer.parseInt(port) : 0);
        });
    }

    private static SandboxBody create(RestCall call) throws IOException, InterruptedException {
        byte[] body = call.readBody(SpecParser.MAX_BYTES);
        SandboxInfo info = call.session()
                .launch(
                        SpecParser.ofRequest("The body", body),
                        Optional.ofNullable(call.request().getHeader("Idempotency-Key"))
                                .filter(key -> !key.isEmpty()),
                        digest(body));
        call.response().setHeader("Location", RestSchema.ROOT + "/sandboxes/" + info.id());
        return SandboxBody.of(info);
    }

    private static SandboxList list(RestCall call) {
        ListRequest wanted = call.bind(ListRequest.class);
        Map<String, String> labels = new HashMap<>();
        for (String label : requireNonNullElse(wanted.label(), List.<String>of())) {
            String value = label.substring(label.indexOf('=') + 1);
            if (!labels.computeIfAbsent(label.substring(0, label.indexOf('=')), key -> value)
                    .equals(value)) {
                return new SandboxList(List.of(), null);
            }
        }
        SandboxQuery query = SandboxQuery.all().withLabels(labels).withAllNamespaces(wanted.allNamespaces());
        query = wanted.limit() == null ? query : query.withLimit((int) Math.min(wanted.limit(), Integer.MAX_VALUE));
        query = wanted.cursor() == null ? query : query.withCursor(wanted.cursor());
        return SandboxList.of(call.session().page(query));
    }

    private static SandboxBody update(RestCall call) throws InterruptedException {
        UpdateRequest wanted = call.bind(UpdateRequest.class);
        SandboxOptions timeouts = SandboxOptions.defaults();
        timeouts = RestCall.duration("timeout", wanted.timeout())
                .map(timeouts::withTimeout)
                .orElse(timeouts);
        timeouts = RestCall.duration("idle_timeout", wanted.idleTimeout())
                .map(timeouts::withIdleTimeout)
                .orElse(timeouts);
        Controls controls = call.controls();
        if (wanted.vcpu() != null || wanted.memory() != null || wanted.disk() != null) {
            if (wanted.labels() != null || wanted.timeout() != null || wanted.idleTimeout() != null) {
                throw new InvalidValueException("Send a new size in a request of its own.");
            }
            controls.resize(sizeOf(wanted));
        } else if (wanted.labels() == null) {
            controls.setTimeouts(timeouts);
        } else {
            controls.update(timeouts.withLabels(wanted.labels()));
        }
        return SandboxBody.of(controls.info());
    }

    private static SandboxOptions sizeOf(UpdateRequest wanted) {
        SandboxOptions size = SandboxOptions.defaults();
        size = wanted.vcpu() == null ? size : size.withVcpu(wanted.vcpu().intValue());
        size = wanted.memory() == null ? size : size.withMemoryBytes(Quantities.parseSize("memory", wanted.memory()));
        return wanted.disk() == null ? size : size.withDiskBytes(Quantities.parseSize("disk", wanted.disk()));
    }

    private static Waited await(RestCall call) throws InterruptedException {
        WaitRequest wanted = call.bind(WaitRequest.class);
        SandboxInfo.State state = SandboxInfo.State.valueOf(
                requireNonNullElse(wanted.state(), "running").toUpperCase(Locale.ROOT));
        SandboxInfo info = call.controls().await(state, RestCall.waitTime(wanted.timeout(), DEFAULT_WAIT));
        return new Waited(
                info.state().label(), info.state() == state, info.error().orElse(null));
    }

    private static String digest(byte[] body) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(body));
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }
}
