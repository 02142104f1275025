package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A stdio server and its client. */
public final class StdioClient extends Client implements AutoCloseable {
    private final Server server;

    public StdioClient(Path state, Map<String, String> environment, String... flags) throws Exception {
        server = Server.start("stdio", state, environment, List.of(flags));
        Thread.ofPlatform().daemon().start(this::readLines);
        initialize();
    }

    public static StdioClient on(String runtime, Path state, String... flags) throws Exception {
        Runtimes.require(runtime);
        return new StdioClient(state, Map.of("AGENTIC_SANDBOX_RUNTIME", runtime), flags);
    }

    public Server server() {
        return server;
    }

    @Override
    public void send(JsonObject message) throws IOException {
        sendLine(message.toString());
    }

    public synchronized void sendLine(String line) throws IOException {
        server.process().getOutputStream().write((line + "\n").getBytes(UTF_8));
        server.process().getOutputStream().flush();
    }

    @Override
    public void close() throws IOException, InterruptedException {
        server.close();
    }

    private void readLines() {
        try (BufferedReader lines = server.process().inputReader(UTF_8)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                receive(JsonObject.of(Json.parse(line)));
            }
            failAll(new EOFException("the server ended: " + server.log()));
        } catch (IOException e) {
            failAll(e);
        }
    }
}
