package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Suggestions;
import io.agenticsandbox.server.tools.Caller;
import io.agenticsandbox.server.tools.Toolbox;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The MCP methods that all protocol eras and transports share. */
public final class McpService {
    /** One of MCP's methods. */
    interface Method {
        JsonObject answer(JsonObject params, Caller caller) throws InterruptedException;
    }

    private final Sandboxes sandboxes;
    private final Toolbox toolbox;
    private final String instructions;
    private final boolean scopedToCall;
    private final Map<String, Method> methods = Map.of(
            "tools/list",
            (params, caller) -> listTools(),
            "tools/call",
            this::callTool,
            "resources/list",
            (params, caller) -> Resources.list(caller),
            "resources/templates/list",
            (params, caller) -> Resources.templates(),
            "resources/read",
            Resources::read);
    private @Nullable ModernEra modernEra;

    public McpService(Sandboxes sandboxes, Toolbox toolbox, String instructions, boolean scopedToCall) {
        this.sandboxes = sandboxes;
        this.toolbox = toolbox;
        this.instructions = instructions;
        this.scopedToCall = scopedToCall;
    }

    /** Starts a conversation. If downloads is present, saved files are returned as links. */
    public Conversation converse(SessionOptions options, Optional<Function<Path, URI>> downloads) {
        return new Conversation(
                this,
                Caller.of(
                        sandboxes.session(options),
                        scopedToCall && options.insideOf().isEmpty(),
                        downloads));
    }

    String instructions() {
        return instructions;
    }

    Map<String, Method> methods() {
        return methods;
    }

    /** Loads the modern era on its first request, so that other clients do not wait for it. */
    synchronized ModernEra modernEra() {
        if (modernEra == null) {
            modernEra = new ModernEra(instructions, methods);
        }
        return modernEra;
    }

    private JsonObject listTools() {
        return new JsonObject()
                .put(
                        "tools",
                        toolbox.schemas().stream()
                                .map(schema -> schema.listing().asMap())
                                .toList());
    }

    private JsonObject callTool(JsonObject params, Caller caller) throws InterruptedException {
        String name = params.text("name");
        if (!toolbox.names().contains(name)) {
            throw new RpcError(
                    RpcError.INVALID_PARAMS,
                    NOT_FOUND,
                    "There is no tool " + InvalidValueException.quote(name) + "."
                            + Suggestions.didYouMean(name, toolbox.names()) + " The tools are "
                            + String.join(", ", toolbox.names()) + ".");
        }
        return toolbox.call(name, params.get("arguments"), caller);
    }
}
