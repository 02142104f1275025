package io.agenticsandbox.server.tools;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.TerminalText;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes a result's fields for a model to read: short facts first, then each long text unescaped under its name. */
final class ResultText {
    private static final Set<String> BLOCKS = Set.of("result", "content", "patch");
    private static final Set<String> OUTPUTS = Set.of("stdout", "stderr", "traceback");
    private static final Pattern REDRAW = Pattern.compile("[^\\r\\n]\\r+[^\\r\\n]");

    private final StringBuilder facts = new StringBuilder();
    private final StringBuilder blocks = new StringBuilder();

    private ResultText() {}

    static String of(JsonObject fields) {
        ResultText text = new ResultText();
        fields.asMap().forEach((name, value) -> text.add("", name, value));
        return text.facts.append(text.blocks).toString();
    }

    private void add(String prefix, String name, Object value) {
        switch (value) {
            case String text when OUTPUTS.contains(name) -> output(prefix + name, text);
            case String text when BLOCKS.contains(name) || text.contains("\n") -> block(prefix + name, text);
            case Map<?, ?> members ->
                JsonObject.of(members).asMap().forEach((key, member) -> add(prefix + name + ".", key, member));
            case List<?> items when name.equals("notices") -> items.forEach(notice -> fact("notice", notice));
            case List<?> items
            when name.equals("children") -> {
                for (int index = 0; index < items.size(); index++) {
                    block("child " + (index + 1), of(JsonObject.of(items.get(index))));
                }
            }
            case List<?> items ->
                block(
                        prefix + name,
                        items.stream().map(item -> Json.text(item) + "\n").collect(Collectors.joining()));
            default -> fact(prefix + name, value);
        }
    }

    /**
     * Adds output. A file with CR-only line endings looks like a progress bar, so the text notes this for the model.
     */
    private void output(String name, String text) {
        if (text.indexOf('\r') >= 0 && REDRAW.matcher(text).find()) {
            fact("notice", name + " shows only the text after each line's last carriage return.");
        }
        block(name, TerminalText.plain(text));
    }

    private void fact(String name, @Nullable Object value) {
        facts.append(name).append(": ").append(value).append('\n');
    }

    private void block(String name, String text) {
        boolean lineIsOpen = !blocks.isEmpty() && blocks.charAt(blocks.length() - 1) != '\n';
        blocks.append(lineIsOpen ? "\n--- " : "--- ")
                .append(name)
                .append(" ---\n")
                .append(text);
    }
}
