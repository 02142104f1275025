package io.agenticsandbox.server.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Reply;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Suite;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Calls and what they must answer. A step calls `tool` with `args`, answers `within` so many seconds, and fails only if
 * `error` lists parts of its message. `expect` maps a path in the structured content (or $text, $images, $size) to a
 * value or to tests. A step with `except_on` is not for that runtime, whose own tests say what holds there instead.
 * `expect_with_cgroups` adds what rlimits alone cannot give; without cgroups the case is skipped from there, and fails in
 * CI. `save` keeps a field for a later {{name}}, and $repeat builds long text.
 */
record ContractCase(JsonObject definition) {
    private static final Pattern SAVED = Pattern.compile("\\{\\{(\\w+)}}");

    String name() {
        return definition.text("name");
    }

    List<String> serverFlags() {
        return definition.strings("server");
    }

    /** The fast suite has every case on bubblewrap and docker, and those marked `smoke` on the other runtimes. */
    Suite suiteOn(String runtime) {
        return definition.flag("smoke") || List.of("bubblewrap", "docker").contains(runtime) ? Suite.FAST : Suite.SLOW;
    }

    void run(Client client, String runtime) throws Exception {
        int slowdown = Runtimes.slowdown(runtime);
        // Time limits leave out the start of the case's first sandbox.
        if (definition.objects("steps").getFirst().has("within")) {
            client.shell("true");
        }
        Map<String, Object> saved = new HashMap<>();
        for (JsonObject written : definition.objects("steps")) {
            if (written.text("except_on").equals(runtime)) {
                continue;
            }
            if (written.has("sleep")) {
                Thread.sleep(seconds(written.number("sleep").orElseThrow(), 1));
                continue;
            }
            JsonObject step = JsonObject.of(expand(written.asMap(), saved));
            // A step that names no time relies on the usual 50 s being plenty.
            if (slowdown > 1
                    && !serverFlags().contains("--max-timeout")
                    && !serverFlags().contains("--tools")
                    && step.text("tool").matches("run_code|exec|spawn_child")
                    && !step.has("error")
                    && !step.object("args").has("timeout")
                    && !step.object("args").has("background")) {
                step.object("args").put("timeout", 50 * slowdown);
            }
            Reply reply = client.request(
                            "tools/call", Map.of("name", step.text("tool"), "arguments", step.object("args")))
                    .reply(seconds(step.number("within").orElse(120), slowdown));
            String context = written + "\ngave\n"
                    + reply.text().substring(0, Math.min(2000, reply.text().length()));
            assertThat(reply.isError()).as("%s", context).isEqualTo(step.has("error"));
            step.strings("error").forEach(part -> assertThat(reply.text()).contains(part));
            check(reply, step.object("expect"), context);
            if (step.has("expect_with_cgroups")) {
                Runtimes.requireCgroup(runtime, "processes");
                check(reply, step.object("expect_with_cgroups"), context);
            }
            step.stringMap("save").forEach((name, path) -> saved.put(name, field(reply, path)));
        }
    }

    private static void check(Reply reply, JsonObject expected, String context) {
        expected.asMap()
                .forEach((path, wanted) -> assertThat(matches(field(reply, path), wanted))
                        .as("%s in %s", path, context)
                        .isTrue());
    }

    private static Duration seconds(Number count, int slowdown) {
        return Duration.ofMillis(Math.round(count.doubleValue() * 1000 * slowdown));
    }

    private static Object expand(Object value, Map<String, Object> saved) {
        return switch (value) {
            case String text ->
                SAVED.matcher(text)
                        .replaceAll(name -> Matcher.quoteReplacement(
                                saved.get(name.group(1)).toString()));
            case List<?> items ->
                items.stream().map(item -> expand(item, saved)).toList();
            case Map<?, ?> members
            when members.get("$repeat") instanceof List<?> repeat ->
                ((String) repeat.get(0)).repeat((Integer) repeat.get(1));
            case Map<?, ?> members -> {
                Map<Object, Object> expanded = new LinkedHashMap<>();
                members.forEach((name, member) -> expanded.put(name, expand(member, saved)));
                yield expanded;
            }
            case null, default -> value;
        };
    }

    private static Object field(Reply reply, String path) {
        Object structured = reply.result().get("structuredContent");
        return switch (path) {
            case "$text" -> reply.text();
            case "$images" -> reply.blocks("image").size();
            case "$size" ->
                Math.max(reply.text().length(), Json.text(structured).length());
            default -> {
                Object value = structured;
                for (String key : path.split("\\.", -1)) {
                    value = value instanceof List<?> items
                            ? items.stream()
                                    .skip(Integer.parseInt(key))
                                    .findFirst()
                                    .orElse(null)
                            : JsonObject.of(value).get(key);
                }
                yield value;
            }
        };
    }

    private static boolean matches(Object found, Object wanted) {
        if (wanted instanceof Map<?, ?> tests) {
            return tests.entrySet().stream().allMatch(test -> passes(found, (String) test.getKey(), test.getValue()));
        }
        // A field that is false or empty may be left out.
        return Objects.equals(found, wanted)
                || (found == null && List.of(false, "").contains(wanted));
    }

    private static boolean passes(Object found, String test, Object operand) {
        String text = found instanceof String string ? string : Json.text(found);
        return switch (test) {
            case "contains" -> found != null && text.contains((String) operand);
            case "lacks" -> !text.contains((String) operand);
            case "regex" ->
                found != null && Pattern.compile((String) operand).matcher(text).find();
            case "not" -> found != null && !found.equals(operand);
            case "at_most" ->
                found instanceof Number number && number.doubleValue() <= ((Number) operand).doubleValue();
            default -> throw new IllegalArgumentException(test);
        };
    }
}
