package io.agenticsandbox.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** A script that holds a peer open. It answers each line of Python with a line: the output as a JSON string. */
final class Driver implements AutoCloseable {
    private static final int SECONDS_TO_END = 30;

    private final Process process;
    private final OutputStream requests;
    private final BufferedReader replies;

    Driver(List<String> command, Map<String, String> environment, Path folder) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(folder.toFile()).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(environment);
        process = builder.start();
        requests = process.getOutputStream();
        replies = process.inputReader(UTF_8);
    }

    void expect(String code, String wanted) throws IOException {
        requests.write((code + "\n").getBytes(UTF_8));
        requests.flush();
        String reply = replies.readLine();
        if (reply == null) {
            throw new IOException("The peer's driver ended without an answer.");
        }
        if (!wanted.equals(Json.parse(reply))) {
            throw new IOException("The peer gave a wrong answer: " + reply);
        }
    }

    /** At the end of its input, a driver removes what it has started. */
    @Override
    public void close() {
        try (replies) {
            requests.close();
            process.waitFor(SECONDS_TO_END, TimeUnit.SECONDS);
        } catch (IOException alreadyEnded) {
            // Its input is closed, and the failed request has reported that.
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
        }
    }
}
