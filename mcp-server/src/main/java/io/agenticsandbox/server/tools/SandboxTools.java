package io.agenticsandbox.server.tools;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** create_sandbox, list_sandboxes, delete_sandbox and expose_port. */
final class SandboxTools {
    private SandboxTools() {}

    static ToolResult create(ToolCall call) throws InterruptedException {
        try (Sandbox sandbox = call.caller().session().create(options(call.arguments()))) {
            SandboxInfo info = sandbox.info();
            return ToolResult.in(
                    sandbox,
                    fields(info)
                            .put("allowed_hosts", ToolResult.leading(info.allowedHosts(), 10_000))
                            .put("capabilities", info.capabilities()));
        }
    }

    static ToolResult list(ToolCall call) {
        List<JsonObject> all = call.caller().session().list(call.arguments().stringMap("labels")).stream()
                .map(SandboxTools::fields)
                .toList();
        List<JsonObject> shown = ToolResult.leading(all, 28_000);
        return new ToolResult(
                new JsonObject().put("sandboxes", shown).putIfSet("truncated", shown.size() < all.size()));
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

    private static JsonObject fields(SandboxInfo sandbox) {
        return new JsonObject()
                .put("sandbox", sandbox.id())
                .put("name", sandbox.name().orElse(null))
                .put("state", sandbox.state().label())
                .put("runtime", sandbox.runtime().label())
                .put("isolation", sandbox.runtime().isolation().label())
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
