package io.agenticsandbox.server.tools;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Truncates many children's results to fit in one result. Short texts are not truncated. */
final class ChildResults {
    private static final int BUDGET = 26_800;

    /** The characters that the text form adds per child. */
    private static final int OVERHEAD = 25;

    private static final Set<String> NEVER_CUT =
            Set.of("sandbox", "name", "process", "collected", "stdout_file", "stderr_file");
    private static final int MIN_LENGTH = 20;

    private ChildResults() {}

    static List<JsonObject> fit(List<JsonObject> results) {
        List<JsonObject> shown = results;
        for (int longest = BUDGET; !fits(shown) && longest > MIN_LENGTH; ) {
            longest = longest * 4 / 5;
            int limit = longest;
            shown = results.stream().map(result -> cut(result, limit)).toList();
        }
        if (!fits(shown)) {
            shown = results.stream().map(ChildResults::barest).toList();
        }
        while (!fits(shown)) {
            shown = shown.subList(0, shown.size() - 1);
        }
        return shown;
    }

    private static boolean fits(List<JsonObject> results) {
        return Json.text(results).length() + OVERHEAD * results.size() <= BUDGET;
    }

    private static JsonObject cut(JsonObject result, int longest) {
        JsonObject shorter = new JsonObject();
        result.asMap()
                .forEach((name, value) -> shorter.put(
                        name,
                        switch (value) {
                            case String text when !NEVER_CUT.contains(name) -> ends(text, longest);
                            case Map<?, ?> members -> cut(JsonObject.of(members), longest);
                            case List<?> notices ->
                                notices.stream()
                                        .map(notice -> ends(String.valueOf(notice), longest))
                                        .toList();
                            default -> value;
                        }));
        return shorter.asMap().equals(result.asMap()) ? result : shorter.put("truncated", true);
    }

    /** Returns a minimal result: enough to decide which tasks to look up in the results file. */
    private static JsonObject barest(JsonObject result) {
        return new JsonObject()
                .put("sandbox", result.get("sandbox"))
                .put("exit_code", result.get("exit_code"))
                .putIfSet("failed", result.has("error") || result.has("exception") || result.has("timed_out"))
                .put("truncated", true);
    }

    private static String ends(String text, int longest) {
        if (text.length() <= longest) {
            return text;
        }
        int head = longest / 2 - (Character.isLowSurrogate(text.charAt(longest / 2)) ? 1 : 0);
        int tail = text.length() - longest / 2;
        return text.substring(0, head) + "[…]"
                + text.substring(Character.isLowSurrogate(text.charAt(tail)) ? tail + 1 : tail);
    }
}
