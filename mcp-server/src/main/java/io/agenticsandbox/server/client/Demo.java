package io.agenticsandbox.server.client;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.PrintStream;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A short tour of the tools. Every answer is checked, so it doubles as a test of the installation. */
public final class Demo {
    private final PrintStream out;

    public Demo(PrintStream out) {
        this.out = out;
    }

    public void run(String runtime, ServerCommand server) {
        try (ToolClient client = new ToolClient(server)) {
            out.println(
                    "Connected over stdio. Runtime: " + runtime + ". Tools: " + String.join(", ", client.toolNames()));

            out.println("\nState is kept between calls (the first also waits for the server's pool)");
            show(client, "run_code", Map.of("code", "prices = [3, 5, 8]; len(prices)"), "3");
            show(client, "run_code", Map.of("code", "sum(prices)"), "16");

            out.println("\nFiles are shared by all tools");
            show(client, "write_file", Map.of("path", "notes.txt", "content", "parent"), "/workspace/notes.txt");
            show(client, "exec", Map.of("command", "wc -c notes.txt"), "6 notes.txt");

            out.println("\nA child gets a copy of the files, and cannot change its parent's");
            show(
                    client,
                    "spawn_child",
                    Map.of("command", "echo ' and child' >> notes.txt; cat notes.txt"),
                    "parent and child");
            show(client, "read_file", Map.of("path", "notes.txt"), "parent");

            out.println("\nAn ephemeral call gets a fresh sandbox");
            show(client, "run_code", Map.of("code", "import os; os.listdir()", "ephemeral", true), "[]");
        }
    }

    private void show(ToolClient client, String tool, Map<String, Object> arguments, String expected) {
        long start = System.nanoTime();
        JsonObject result = client.call(tool, arguments);
        double millis = (System.nanoTime() - start) / 1e6;
        JsonObject own = result.has("children") ? result.objects("children").getFirst() : result;
        String answer = Stream.of("result", "stdout", "content", "path")
                .flatMap(field -> own.string(field).stream())
                .findFirst()
                .orElse("")
                .strip();
        out.printf(
                Locale.ROOT,
                "  %s %s%n    -> %s  (%.1f ms)%n",
                tool,
                Json.text(new TreeMap<>(arguments)),
                answer,
                millis);
        if (!answer.equals(expected)) {
            throw new SandboxException(INTERNAL, "The answer should have been " + expected + ": " + result);
        }
    }
}
