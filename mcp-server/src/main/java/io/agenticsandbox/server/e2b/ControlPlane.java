package io.agenticsandbox.server.e2b;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Controls;
import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Usage;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.Query;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** E2B's routes that create, find, pause and delete sandboxes. */
record ControlPlane(E2bCall call, Session session, Tenant tenant, AccessTokens tokens, Settings settings) {
    private static final Pattern PATH = Pattern.compile("(?:/v2)?/(\\w+)(?:/([^/]+)(/[\\w-]+)?)?");
    private static final int MAX_FORKS = 20;
    private static final Duration SAMPLE_TIME = Duration.ofMillis(100);

    void serve() throws IOException, InterruptedException {
        Matcher path = PATH.matcher(call.request().getRequestURI());
        if (!path.matches()) {
            throw E2bException.unsupported("This route");
        }
        String id = Query.decode(requireNonNullElse(path.group(2), ""));
        switch (call.request().getMethod() + " " + path.group(1) + (id.isEmpty() ? "" : "/ID")
                + requireNonNullElse(path.group(3), "")) {
            case "POST sandboxes" -> call.answer(201, create(NewSandbox.of(call.json(), session.snapshots())));
            case "GET sandboxes" -> new SandboxListing(call, session, settings).serve();
            case "GET sandboxes/ID" -> call.answer(200, SandboxJson.full(session.controls(id), settings));
            case "DELETE sandboxes/ID" -> {
                session.delete(Target.of(id));
                call.answerEmpty();
            }
            case "POST sandboxes/ID/connect", "POST sandboxes/ID/resume" -> connect(session.controls(id));
            case "POST sandboxes/ID/timeout" -> {
                session.controls(id)
                        .setTimeouts(SandboxOptions.defaults().withTimeout(NewSandbox.timeoutOf(call.json())));
                call.answerEmpty();
            }
            case "POST sandboxes/ID/pause" -> pause(session.controls(id));
            case "POST sandboxes/ID/fork" -> fork(session.controls(id).info());
            case "GET sandboxes/ID/metrics" -> call.answer(200, metrics(session.controls(id)));
            case "POST sandboxes/ID/snapshots" -> new SnapshotRoutes(call, session.snapshots()).create(id);
            case "GET snapshots" -> new SnapshotRoutes(call, session.snapshots()).list();
            case "DELETE templates/ID" -> new SnapshotRoutes(call, session.snapshots()).delete(id);
            default -> throw E2bException.unsupported("This route");
        }
    }

    private JsonObject create(SandboxOptions options) throws InterruptedException {
        try (Sandbox sandbox = session.create(options)) {
            return withTokens(sandbox.info());
        }
    }

    /** Handles connect, which can extend a running sandbox's timeout but never shortens it. */
    private void connect(Controls controls) throws IOException, InterruptedException {
        JsonObject request = call.json();
        Duration timeout = NewSandbox.timeoutOf(request);
        SandboxInfo info = controls.info();
        if (request.integer("cpuCount").filter(count -> count != info.vcpu()).isPresent()
                || request.integer("memoryMB")
                        .filter(size -> size != info.memoryBytes() >> 20)
                        .isPresent()) {
            throw E2bException.unsupported("Resizing at connect");
        }
        boolean isRunning = info.state() == SandboxInfo.State.RUNNING;
        if (!isRunning && Boolean.FALSE.equals(request.get("memory"))) {
            controls.stop();
        }
        // A sandbox without a timeout was created through another API. Do not give it a timeout.
        if (info.timeout().isPresent()
                && controls.timeoutEnd()
                        .filter(end -> end.isAfter(Instant.now().plus(timeout)))
                        .isEmpty()) {
            controls.setTimeouts(SandboxOptions.defaults().withTimeout(timeout));
        }
        try (Sandbox sandbox = session.acquire(Target.existing(info.id()))) {
            call.answer(isRunning ? 200 : 201, withTokens(sandbox.info()));
        }
    }

    private void pause(Controls controls) throws IOException, InterruptedException {
        boolean keepsMemory = !Boolean.FALSE.equals(call.json().get("memory"));
        if (SandboxJson.stateOf(controls.info()).equals("paused")) {
            throw new E2bException(409, "The sandbox is paused already.");
        }
        try {
            if (keepsMemory) {
                controls.suspend();
            } else {
                controls.stop();
            }
        } catch (SandboxException e) {
            // The SDKs interpret 409 as "already paused".
            throw e.code() == ErrorCode.CONFLICT ? new E2bException(400, e.getMessage()) : e;
        }
        call.answerEmpty();
    }

    private void fork(SandboxInfo source) throws IOException, InterruptedException {
        JsonObject request = call.json();
        long count = request.integer("count").orElse(1L);
        if (count < 1 || count > MAX_FORKS) {
            throw new E2bException(400, "count must be from 1 to " + MAX_FORKS + ".");
        }
        List<JsonObject> outcomes = new ArrayList<>();
        while (outcomes.size() < count) {
            try {
                outcomes.add(new JsonObject().put("sandbox", create(NewSandbox.forkOf(source, request))));
            } catch (SandboxException e) {
                outcomes.add(new JsonObject().put("error", E2bException.of(e).asJson()));
            }
        }
        call.answer(201, outcomes);
    }

    /** Returns one current sample if the requested time range includes the present. */
    private List<JsonObject> metrics(Controls controls) throws InterruptedException {
        Instant now = Instant.now();
        Optional<Usage> before = controls.usage();
        long second = now.getEpochSecond();
        if (before.isEmpty()
                || call.number("start").orElse(second) > second
                || call.number("end").orElse(second) < second - 1) {
            return List.of();
        }
        Thread.sleep(SAMPLE_TIME);
        Usage usage = controls.usage().orElse(before.get());
        SandboxInfo info = controls.info();
        double busy = (double) usage.processorTime()
                        .minus(before.get().processorTime())
                        .toNanos()
                / Duration.between(now, Instant.now()).toNanos()
                / info.vcpu();
        return List.of(new JsonObject()
                .put("timestamp", now.truncatedTo(ChronoUnit.SECONDS).toString())
                .put("timestampUnix", second)
                .put("cpuCount", info.vcpu())
                .put("cpuUsedPct", Math.clamp(100 * busy, 0, 100))
                .put("memUsed", usage.memoryBytes())
                .put("memTotal", info.memoryBytes())
                .put("memCache", 0)
                .put("diskUsed", controls.diskUsage().orElse(0))
                .put("diskTotal", info.diskBytes()));
    }

    private JsonObject withTokens(SandboxInfo info) {
        tokens.allowSignedLinks(info.id(), tenant);
        return SandboxJson.brief(info, settings)
                .put("envdAccessToken", tokens.issue(AccessTokens.Kind.ENVD, info.id(), tenant))
                .put("trafficAccessToken", tokens.issue(AccessTokens.Kind.TRAFFIC, info.id(), tenant));
    }
}
