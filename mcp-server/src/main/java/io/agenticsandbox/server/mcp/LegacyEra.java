package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.tools.Caller;
import java.util.List;
import java.util.Map;

/**
 * The MCP revisions that begin with {@code initialize}. Implemented here because the SDK's stack for them cannot
 * cancel a call and loses replies under load, and they add little to the shared methods.
 */
public final class LegacyEra {
    public static final List<String> VERSIONS = List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

    private LegacyEra() {}

    static JsonObject answer(McpService service, Message request, Caller caller) throws InterruptedException {
        JsonObject result = switch (request.method()) {
            case "initialize" -> initialize(service, request);
            case "ping", "logging/setLevel" -> new JsonObject();
            default -> shared(service, request.method()).answer(request.params(), caller);
        };
        return new JsonObject().put("jsonrpc", "2.0").put("id", request.id()).put("result", result);
    }

    static String agreedRevision(Message initialize) {
        String wanted = initialize.params().text("protocolVersion");
        return VERSIONS.contains(wanted) ? wanted : VERSIONS.getFirst();
    }

    private static JsonObject initialize(McpService service, Message request) {
        return new JsonObject()
                .put("protocolVersion", agreedRevision(request))
                .put(
                        "capabilities",
                        new JsonObject()
                                .put("tools", Map.of())
                                .put("resources", Map.of())
                                .put("logging", Map.of()))
                .put("serverInfo", new JsonObject().put("name", Product.NAME).put("version", Product.version()))
                .put("instructions", service.instructions());
    }

    private static McpService.Method shared(McpService service, String name) {
        McpService.Method method = service.methods().get(name);
        if (method == null) {
            throw new RpcError(
                    RpcError.METHOD_NOT_FOUND,
                    UNSUPPORTED,
                    "There is no method " + InvalidValueException.quote(name) + ". Use tools/list and tools/call.");
        }
        return method;
    }
}
