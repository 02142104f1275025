package io.agenticsandbox.examples;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A connected client of one MCP SDK, so that one suite can run on all of them. */
interface SdkClient extends AutoCloseable {
    ObjectMapper JSON = new ObjectMapper();

    /** A call in flight. Its reply is the SDK's result object, written back as JSON. */
    record Call(CompletableFuture<JsonNode> reply, CompletableFuture<Double> firstProgress, Runnable cancel) {}

    String protocolVersion();

    List<String> toolNames();

    Call start(String tool, Map<String, Object> arguments);

    @Override
    void close() throws IOException;
}
