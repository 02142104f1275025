package io.agenticsandbox.server.cli;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Suggestions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** A desktop MCP client that starts stdio servers, and the format of its configuration. */
enum DesktopClient {
    CLAUDE_CODE,
    CLAUDE_DESKTOP,
    CURSOR,
    VSCODE;

    static DesktopClient named(String name) {
        List<String> labels = Stream.of(values()).map(DesktopClient::label).toList();
        if (!labels.contains(name)) {
            throw new InvalidValueException("CLIENT must be one of " + String.join(", ", labels) + ", not "
                    + quote(name) + "." + Suggestions.didYouMean(name, labels));
        }
        return values()[labels.indexOf(name)];
    }

    String label() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    Map<String, Object> configuration(Invocation server) {
        Map<String, Object> entry = new LinkedHashMap<>();
        if (this != CLAUDE_DESKTOP) {
            entry.put("type", "stdio");
        }
        entry.put("command", server.program());
        entry.put("args", server.arguments());
        if (!server.environment().isEmpty()) {
            entry.put("env", server.environment());
        }
        return Map.of(this == VSCODE ? "servers" : "mcpServers", Map.of("sandbox", entry));
    }
}
