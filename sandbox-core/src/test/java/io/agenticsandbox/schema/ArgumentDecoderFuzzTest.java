package io.agenticsandbox.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Arguments are refused by name, or have exactly the schema's types and do not change when decoded again. */
class ArgumentDecoderFuzzTest extends FuzzTarget {
    private static final List<ToolSchema> TOOLS = Stream.of(
                    "changes",
                    "checkpoint",
                    "create_sandbox",
                    "delete_sandbox",
                    "edit_file",
                    "exec",
                    "expose_port",
                    "list_sandboxes",
                    "process",
                    "read_file",
                    "run_code",
                    "spawn_child",
                    "write_file")
            .map(ToolSchema::load)
            .toList();

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "{\"code\":\" 1 \",\"language\":\"PY\",\"timeout\":\"1.5\",\"ephemeral\":1}",
                "{\"command\":\"[\\\"ls\\\"]\",\"env\":{\"A\":1},\"cwd\":\"\"}",
                "{\"path\":\"a\",\"content\":{\"b\":[null,2e3]}}",
                "{\"path\":\"a\",\"offset\":\"1e2\",\"limit\":3}",
                "{\"name\":\"a\",\"allowed_hosts\":\"a.test\",\"labels\":\"{}\"}",
                "{\"tasks\":[{\"code\":\"1\"}]}",
                "{\"port\":8080}",
                "{\"code\":\"1\",\"timeout\":1e99999999999}");
    }

    @Override
    protected void check(byte[] input) {
        for (ToolSchema tool : TOOLS) {
            JsonObject decoded;
            try {
                decoded = tool.decode(new String(input, UTF_8));
            } catch (InvalidValueException refused) {
                assertThat(refused.getMessage()).hasSizeLessThan(2000);
                continue;
            }
            requireType(tool.definition().object("inputSchema"), decoded.asMap());
            assertThat(tool.decode(decoded.toString()).asMap()).isEqualTo(decoded.asMap());
        }
    }

    private static void requireType(JsonObject schema, Object value) {
        if (schema.has("anyOf")) {
            requireType(schema.objects("anyOf").get(value instanceof List ? 1 : 0), value);
            return;
        }
        switch (schema.text("type")) {
            case "boolean" -> assertThat(value).isInstanceOf(Boolean.class);
            case "integer" -> assertThat(value).isInstanceOf(Long.class);
            case "number" -> assertThat((Double) value).isFinite();
            case "array" -> ((List<?>) value).forEach(item -> requireType(schema.object("items"), item));
            case "object" -> requireMembers(schema, JsonObject.of((Map<?, ?>) value));
            default ->
                assertThat(((String) value).contains("\0") && !schema.flag("x-takes-nul"))
                        .isFalse();
        }
        if (schema.has("enum")) {
            assertThat(value).isIn(schema.list("enum"));
        }
        schema.number("minimum")
                .ifPresent(least ->
                        assertThat(((Number) value).doubleValue()).isGreaterThanOrEqualTo(least.doubleValue()));
    }

    private static void requireMembers(JsonObject schema, JsonObject object) {
        assertThat(object.names().containsAll(schema.strings("required"))).isTrue();
        JsonObject properties = schema.object("properties");
        object.asMap().forEach((name, member) -> {
            assertThat(properties.has(name)).isEqualTo(schema.has("properties"));
            requireType(properties.has(name) ? properties.object(name) : schema.object("additionalProperties"), member);
        });
    }
}
