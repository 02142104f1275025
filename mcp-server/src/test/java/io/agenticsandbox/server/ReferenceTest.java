package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.schema.ToolSchema;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.tools.Toolbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The references in docs are generated from the schemas and the options. -Dupdate writes them again. */
class ReferenceTest {
    private static final String MARK = "<!-- Generated below this line by ReferenceTest. -->\n";

    @Test
    void theToolReferenceIsCurrent() throws IOException {
        check(
                "tools.md",
                Toolbox.reference().stream().map(ReferenceTest::section).collect(Collectors.joining()));
    }

    @Test
    void theSettingsReferenceIsCurrent() throws IOException {
        check(
                "settings.md",
                "\n| Flag | Default | Meaning |\n|---|---|---|\n"
                        + Stream.of(Option.values())
                                .map(option -> "| `" + (option.flag() + " " + option.valueLabel()).strip() + "` | "
                                        + code(option.defaultValue()) + " | " + option.help()
                                        + (option.isRepeatable() ? " Repeatable." : "") + " |\n")
                                .collect(Collectors.joining()));
    }

    @Test
    void theRouteReferenceIsCurrent() throws IOException {
        check(
                "rest.md",
                "\n| Route | Does |\n|---|---|\n"
                        + new RestSchema()
                                .routes().stream()
                                        .map(route -> "| `" + route.method() + " "
                                                + route.path().replace("/sandboxes/{sandbox}/", "…/") + "` | "
                                                + route.summary() + " |\n")
                                        .collect(Collectors.joining()));
    }

    private static void check(String page, String generated) throws IOException {
        Path file = Path.of("../docs", page);
        String text = Files.readString(file);
        String wanted = text.substring(0, text.indexOf(MARK)) + MARK + generated;
        if (System.getProperty("update") != null) {
            Files.writeString(file, wanted);
        }
        assertThat(Files.readString(file))
                .as("%s, which -Dupdate rewrites", page)
                .isEqualTo(wanted);
    }

    private static String section(ToolSchema tool) {
        JsonObject input = tool.definition().object("inputSchema");
        StringBuilder text = new StringBuilder(
                "\n## " + tool.name() + "\n\n" + tool.definition().text("description") + "\n");
        text.append("\n| Argument | Type | Meaning |\n|---|---|---|\n");
        for (String name : input.object("properties").names()) {
            JsonObject argument = input.object("properties").object(name);
            text.append("| " + code(name) + (input.strings("required").contains(name) ? " (required)" : "") + " | "
                    + type(argument) + " | " + argument.text("description") + " |\n");
        }
        if (tool.definition().has("x-result")) {
            text.append("\n| Result | Meaning |\n|---|---|\n");
            tool.definition()
                    .stringMap("x-result")
                    .forEach((names, meaning) ->
                            text.append("| " + code(names.replace(", ", "`, `")) + " | " + meaning + " |\n"));
        }
        return text.toString();
    }

    private static String type(JsonObject schema) {
        if (schema.has("enum")) {
            return code(String.join("`, `", schema.strings("enum")));
        }
        return schema.string("type")
                .orElseGet(() -> schema.objects("anyOf").stream()
                        .map(ReferenceTest::type)
                        .collect(Collectors.joining(" or ")));
    }

    private static String code(String text) {
        return text.isEmpty() ? "" : "`" + text + "`";
    }
}
