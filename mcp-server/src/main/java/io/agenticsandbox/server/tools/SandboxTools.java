package io.agenticsandbox.server.tools;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.Session;
import io.agenticsandbox.Target;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** create_sandbox, list_sandboxes, delete_sandbox and expose_port. */
final class SandboxTools {
    private static final int MAX_LIST_CHARACTERS = 28_000;

    private SandboxTools() {}

    static ToolResult create(ToolCall call) throws InterruptedException {
        Session session = call.caller().session();
        SandboxOptions options = options(call.arguments());
        if (!call.arguments().list("apt").isEmpty()) {
            options = options.withImage(imageWith(call.arguments().strings("apt"), options, session));
        }
        try (Sandbox sandbox = session.create(options)) {
            SandboxInfo info = sandbox.info();
            return ToolResult.in(
                    sandbox,
                    fields(info)
                            .put("allowed_hosts", ToolResult.leading(info.allowedHosts(), 10_000))
                            .put("capabilities", info.capabilities()));
        }
    }

    static ToolResult list(ToolCall call) {
        JsonObject arguments = call.arguments();
        SandboxQuery query = SandboxQuery.all().withLabels(arguments.stringMap("labels"));
        query = arguments.string("cursor").map(query::withCursor).orElse(query);
        query = arguments
                .integer("limit")
                .map(limit -> (int) Math.min(limit, Integer.MAX_VALUE))
                .map(query::withLimit)
                .orElse(query);
        boolean isPaged = arguments.has("limit") || arguments.has("cursor");
        while (true) {
            SandboxPage page = call.caller().session().page(query);
            List<JsonObject> all =
                    page.sandboxes().stream().map(SandboxTools::fields).toList();
            List<JsonObject> shown = ToolResult.leading(all, MAX_LIST_CHARACTERS);
            if (!isPaged) {
                return new ToolResult(
                        new JsonObject().put("sandboxes", shown).putIfSet("truncated", shown.size() < all.size()));
            }
            if (shown.size() == all.size() || all.size() == 1) {
                return new ToolResult(new JsonObject()
                        .put("sandboxes", all)
                        .put("next_cursor", page.nextCursor().orElse(null)));
            }
            // The cursor of a truncated page would skip the sandboxes that are not shown.
            query = query.withLimit(Math.max(1, shown.size()));
        }
    }

    static ToolResult delete(ToolCall call) {
        String id = call.caller()
                .session()
                .delete(call.arguments().string("sandbox").map(Target::of).orElse(Target.SESSION));
        return new ToolResult(new JsonObject().put("sandbox", id).put("deleted", true));
    }

    static ToolResult exposePort(ToolCall call) throws InterruptedException {
        int port = (int) Math.min(call.arguments().integer("port").orElseThrow(), Integer.MAX_VALUE);
        try (Sandbox sandbox = call.acquire()) {
            return ToolResult.in(
                    sandbox, new JsonObject().put("url", sandbox.expose(port).toString()));
        }
    }

    /** The arguments that create_sandbox and spawn_child share. */
    static SandboxOptions options(JsonObject arguments) {
        SandboxOptions options =
                SandboxOptions.defaults().withEnv(arguments.stringMap("env")).withLabels(arguments.stringMap("labels"));
        options = arguments.string("name").map(options::withName).orElse(options);
        options =
                arguments.has("allowed_hosts") ? options.withAllowedHosts(arguments.strings("allowed_hosts")) : options;
        options = arguments.has("capabilities") ? options.withCapabilities(arguments.strings("capabilities")) : options;
        options = arguments.has("volumes")
                ? options.withVolumes(arguments.objects("volumes").stream()
                        .map(SandboxTools::volume)
                        .toList())
                : options;
        options = arguments
                .string("on_exit")
                .map("preserve"::equals)
                .map(options::withPreserve)
                .orElse(options);
        options = arguments.string("profile").map(options::withProfile).orElse(options);
        options = arguments.string("from").map(options::withOrigin).orElse(options);
        options = arguments.string("image").map(options::withImage).orElse(options);
        options = arguments
                .integer("vcpu")
                .map(count -> (int) Math.min(count, Integer.MAX_VALUE))
                .map(options::withVcpu)
                .orElse(options);
        options = arguments
                .string("memory")
                .map(size -> Quantities.parseSize("memory", size))
                .map(options::withMemoryBytes)
                .orElse(options);
        options = arguments
                .string("disk")
                .map(size -> Quantities.parseSize("disk", size))
                .map(options::withDiskBytes)
                .orElse(options);
        return arguments
                .string("idle_timeout")
                .map(time -> Quantities.parseDuration("idle_timeout", time))
                .map(options::withIdleTimeout)
                .orElse(options);
    }

    private static String imageWith(List<String> packages, SandboxOptions options, Session session)
            throws InterruptedException {
        Optional<String> source = options.origin().map(origin -> origin.replaceFirst("(?s)@.*", ""));
        String base = options.image().isEmpty() && source.isPresent()
                ? session.controls(source.get()).info().image()
                : options.image().orElse("");
        return session.images()
                .build(ImageRecipe.from(base)
                        .apt(packages.stream().sorted().distinct().toList()))
                .id();
    }

    private static VolumeMount volume(JsonObject wanted) {
        VolumeMount mount = VolumeMount.of(wanted.text("name"), wanted.text("path"));
        mount = wanted.string("size")
                .map(size -> Quantities.parseSize("size", size))
                .map(mount::withSizeBytes)
                .orElse(mount);
        return wanted.string("mode").map("ro"::equals).map(mount::withReadOnly).orElse(mount);
    }

    private static JsonObject fields(SandboxInfo sandbox) {
        return new JsonObject()
                .put("sandbox", sandbox.id())
                .put("name", sandbox.name().orElse(null))
                .put("state", sandbox.state().label())
                .put("error", sandbox.error().orElse(null))
                .put("runtime", sandbox.runtime().label())
                .put("isolation", sandbox.isolation().label())
                .put("parent", sandbox.parent().orElse(null))
                .put("image", sandbox.image())
                .put("vcpu", sandbox.vcpu())
                .put("memory", Quantities.formatSize(sandbox.memoryBytes()))
                .put("disk", Quantities.formatSize(sandbox.diskBytes()))
                .putIfSet(
                        "ports",
                        sandbox.ports().entrySet().stream()
                                .collect(Collectors.toMap(
                                        port -> port.getKey().toString(),
                                        port -> port.getValue().toString())))
                .putIfSet("labels", new TreeMap<>(sandbox.labels()));
    }
}
