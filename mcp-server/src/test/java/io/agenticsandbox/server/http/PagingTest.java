package io.agenticsandbox.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.FakeSandboxes;
import io.agenticsandbox.server.testing.InProcessServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Lists of sandboxes in pages, over REST and from the tool. */
@Timeout(60)
class PagingTest {
    @RegisterExtension
    final InProcessServer server = new InProcessServer();

    @Test
    void aCursorOutlastsTheSandboxItFollows() throws Exception {
        List<String> ids = store(1, 4);
        JsonObject first = rest("?limit=2");
        store(3, 4);
        JsonObject second = rest("?limit=2&cursor=" + first.text("next_cursor"));

        assertThat(values(first, "id")).isEqualTo(ids.subList(0, 2));
        assertThat(values(second, "id")).isEqualTo(ids.subList(2, 4));
        assertThat(second.names()).containsExactly("sandboxes");
    }

    @Test
    void filtersApplyToAPageAndALimitMayBeHuge() throws Exception {
        List<String> ids = store(1, 2);

        assertThat(values(rest("?all_namespaces=true&label=a=b&limit=99999999999"), "id"))
                .isEqualTo(ids);
        SandboxQuery query =
                (SandboxQuery) server.fake.callsOf("Session.page").getFirst().getFirst();
        assertThat(query.allNamespaces()).isTrue();
        assertThat(query.labels()).isEqualTo(Map.of("a", "b"));
    }

    @Test
    void withoutPagingArgumentsThereIsNoCursor() throws Exception {
        List<String> ids = store(1, 500);

        assertThat(rest("").names()).containsExactly("sandboxes");
        assertThat(values(rest(""), "id")).isEqualTo(ids);
        assertThat(tool(new JsonObject()).names()).containsExactly("sandboxes", "truncated");
    }

    @Test
    void theToolsPagesSkipNothingAlthoughTheyHoldFewerThanTheLimit() throws Exception {
        List<String> ids = store(1, 500);

        JsonObject page = tool(new JsonObject().put("limit", 400));
        List<String> seen = new ArrayList<>(values(page, "sandbox"));
        assertThat(seen).hasSizeLessThan(400);
        while (page.has("next_cursor")) {
            page = tool(new JsonObject().put("cursor", page.text("next_cursor")));
            seen.addAll(values(page, "sandbox"));
        }

        assertThat(seen).isEqualTo(ids);
    }

    private List<String> store(int first, int last) {
        List<SandboxInfo> stored = IntStream.rangeClosed(first, last)
                .mapToObj(number -> FakeSandboxes.info("sb_" + (1000 + number)))
                .toList();
        server.fake.gives("Session.list", stored);
        server.fake.on("Session.page", arguments -> page(stored, (SandboxQuery) arguments.getFirst()));
        return stored.stream().map(SandboxInfo::id).toList();
    }

    /** The cursor is the last id of a page. */
    private static SandboxPage page(List<SandboxInfo> stored, SandboxQuery query) {
        List<SandboxInfo> rest = stored.stream()
                .filter(info -> info.id().compareTo(query.cursor().orElse("")) > 0)
                .toList();
        return rest.size() <= query.limit()
                ? new SandboxPage(rest, Optional.empty())
                : new SandboxPage(
                        rest.subList(0, query.limit()),
                        Optional.of(rest.get(query.limit() - 1).id()));
    }

    private JsonObject rest(String query) throws Exception {
        return JsonObject.of(
                Json.parse(server.send("GET", "/api/v1/sandboxes" + query, "").body()));
    }

    private JsonObject tool(JsonObject arguments) throws Exception {
        JsonObject request = new JsonObject()
                .put("jsonrpc", "2.0")
                .put("id", 1)
                .put("method", "tools/call")
                .put("params", new JsonObject().put("name", "list_sandboxes").put("arguments", arguments));
        return JsonObject.of(Json.parse(
                        server.send("POST", "/mcp", request.toString()).body()))
                .object("result")
                .object("structuredContent");
    }

    private static List<String> values(JsonObject page, String key) {
        return page.objects("sandboxes").stream()
                .map(sandbox -> sandbox.text(key))
                .toList();
    }
}
