package io.agenticsandbox.examples;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code agentic-sandbox serve} on a free loopback port. */
final class HttpServer implements AutoCloseable {
    static final String TOKEN_VARIABLE = "AGENTIC_SANDBOX_TOKEN";
    static final String TOKEN = UUID.randomUUID().toString();

    private static final Pattern ADDRESS = Pattern.compile(":(\\d+)/mcp");

    private final Process process;
    private final int port;

    private HttpServer(Process process, int port) {
        this.process = process;
        this.port = port;
    }

    static HttpServer withToken(Path folder) throws IOException, InterruptedException {
        ProcessBuilder builder = serve(folder);
        builder.environment().put(TOKEN_VARIABLE, TOKEN);
        return start(builder, folder);
    }

    static HttpServer withoutAuthentication(Path folder) throws IOException, InterruptedException {
        ProcessBuilder builder = serve(folder);
        builder.environment().remove(TOKEN_VARIABLE);
        builder.command().add("--no-auth");
        return start(builder, folder);
    }

    String url(String path) {
        return "http://127.0.0.1:" + port + path;
    }

    @Override
    public void close() {
        Command.stop(process);
    }

    private static ProcessBuilder serve(Path folder) {
        return new ProcessBuilder(Checkout.server("serve", folder.resolve("state")));
    }

    private static HttpServer start(ProcessBuilder builder, Path folder) throws IOException, InterruptedException {
        Path log = folder.resolve("server.log");
        // The server chooses, since another process could take a port that the test had found free.
        builder.command().addAll(List.of("--port", "0"));
        Process process =
                builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        try {
            while (!process.waitFor(50, TimeUnit.MILLISECONDS)) {
                Matcher address = ADDRESS.matcher(Files.readString(log));
                if (address.find()) {
                    return new HttpServer(process, Integer.parseInt(address.group(1)));
                }
            }
        } catch (InterruptedException timedOut) {
            Command.stop(process);
            throw timedOut;
        }
        throw new IOException("The server exited:\n" + Files.readString(log));
    }
}
