package io.agenticsandbox.server.mcp;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.tools.Caller;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.modern.JsonRpc;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpFeature;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Revision 2026-07-28 and later, on the SDK's server: it checks each request's metadata and version, and answers
 * discovery. The shared methods run on the caller's own thread, so one interrupt cancels a call in either era.
 */
final class ModernEra {
    private static final String CALLER = "caller";
    private static final long LIST_LIFETIME_MILLIS = Duration.ofMinutes(5).toMillis();

    private final ObjectMapper mapper = new ObjectMapper().addMixIn(JsonObject.class, AsMap.class);
    private final McpServer server;

    ModernEra(String instructions, Map<String, McpService.Method> methods) {
        server = McpServer.builder()
                .serverInfo(McpSchema.Implementation.builder(Product.NAME, Product.version())
                        .build())
                .instructions(instructions)
                .jsonMapper(new JacksonMcpJsonMapper(mapper))
                .feature(new SharedMethods(methods))
                .build();
    }

    JsonObject answer(Message request, Caller caller) throws InterruptedException {
        McpTransportResponse response = server.handle(
                        McpTransportContext.create(Map.of(CALLER, caller)),
                        new JsonRpc.JSONRPCRequest(
                                request.method(),
                                requireNonNull(request.id()),
                                request.params().asMap()))
                .toFuture()
                .join();
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        JsonRpc.JSONRPCResponse reply = switch (response) {
            case McpTransportResponse.Result result -> result.response();
            case McpTransportResponse.Error error -> error.response();
            default -> throw new IllegalStateException("no method of ours streams");
        };
        return JsonObject.of(mapper.convertValue(reply, new TypeReference<Map<String, Object>>() {}));
    }

    private record SharedMethods(Map<String, McpService.Method> byName) implements McpFeature {
        @Override
        public Set<String> methods() {
            return byName.keySet();
        }

        @Override
        public void capabilities(McpSchema.ServerCapabilities.Builder capabilities) {
            capabilities.tools(false).resources(false, false);
        }

        @Override
        public Mono<McpAsyncResponse<Complete>> handle(McpRequestContext context, @Nullable Object params) {
            try {
                Caller caller =
                        (Caller) requireNonNull(context.transportContext().get(CALLER));
                JsonObject result = requireNonNull(byName.get(context.method())).answer(JsonObject.of(params), caller);
                if (!context.method().equals("tools/call")) {
                    result.put("ttlMs", context.method().equals("tools/list") ? LIST_LIFETIME_MILLIS : 0)
                            .put("cacheScope", "private");
                }
                return Mono.just(McpAsyncResponse.result(
                        new Complete(result.put("resultType", "complete").asMap())));
            } catch (RpcError e) {
                return Mono.error(new McpException(
                        e.number() == RpcError.RESOURCE_NOT_FOUND ? RpcError.INVALID_PARAMS : e.number(),
                        String.valueOf(e.getMessage()),
                        JsonObject.of(params)
                                .string("uri")
                                .map(uri -> Map.of("uri", uri))
                                .orElse(null)));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return Mono.error(new McpException(RpcError.INTERNAL_ERROR, "cancelled"));
            }
        }
    }

    record Complete(@JsonValue Map<String, Object> fields) implements McpSchema.Result {
        @Override
        public String resultType() {
            return "complete";
        }

        @Override
        public Map<String, Object> meta() {
            return Map.of();
        }
    }

    /** Lets Jackson serialize a JsonObject at any depth of a result. */
    private interface AsMap {
        @JsonValue
        @SuppressWarnings("UnusedMethod") // Jackson reads its annotation.
        Map<String, Object> asMap();
    }
}
