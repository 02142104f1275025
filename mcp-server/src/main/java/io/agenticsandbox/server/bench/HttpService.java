package io.agenticsandbox.server.bench;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.client.ServerCommand;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A `serve` process on a free loopback port. */
record HttpService(Process process, URI url, String token, RestClient api) implements AutoCloseable {
    private static final Pattern ADDRESS = Pattern.compile("(http://127\\.0\\.0\\.1:\\d+)/mcp");
    private static final Duration TIMEOUT = Duration.ofMinutes(5);

    /** Returns once it listens, and sends it no request. It has no pool. */
    static HttpService start(ServerCommand server, Path state) throws IOException, InterruptedException {
        return startWithPool(server.with("--pool=0"), state);
    }

    static HttpService startWithPool(ServerCommand server, Path state) throws IOException, InterruptedException {
        Path log = state.resolveSibling(state.getFileName() + ".log");
        String token = UUID.randomUUID().toString();
        ProcessBuilder builder = new ProcessBuilder(server.with("--state-dir=" + state, "--bind=127.0.0.1", "--port=0")
                .words("serve"));
        builder.environment().put(Values.TOKEN_VARIABLE, token);
        Process process =
                builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        try {
            URI url = awaitAddress(process, log);
            return new HttpService(process, url, token, new RestClient(url, Optional.of(token), List.of()));
        } catch (IOException | InterruptedException e) {
            process.destroy();
            throw e;
        }
    }

    private static URI awaitAddress(Process process, Path log) throws IOException, InterruptedException {
        long begun = System.nanoTime();
        while (!process.waitFor(5, TimeUnit.MILLISECONDS) && System.nanoTime() - begun < TIMEOUT.toNanos()) {
            Matcher address = ADDRESS.matcher(Files.readString(log));
            if (address.find()) {
                return URI.create(address.group(1));
            }
        }
        throw new IOException("serve did not start listening on plain HTTP:\n" + Files.readString(log));
    }

    /** The server answers once the sandbox is stored, and starts its machine afterwards. */
    JsonObject create(String name) throws IOException, InterruptedException {
        String body = Json.pretty(new JsonObject().put("name", name));
        JsonObject sandbox = api.call("POST", "/sandboxes", "application/json", BodyPublishers.ofString(body));
        if (!sandbox.flag("durable")) {
            throw new IOException("A create should have given a durable sandbox, but gave " + sandbox);
        }
        return sandbox;
    }

    @Override
    public void close() {
        process.destroy();
        try {
            process.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            process.destroyForcibly();
        }
    }
}
