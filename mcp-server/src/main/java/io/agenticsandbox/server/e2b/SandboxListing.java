package io.agenticsandbox.server.e2b;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.Query;
import java.io.IOException;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** E2B's list of sandboxes, with its filters. */
record SandboxListing(E2bCall call, Session session, Settings settings) {
    void serve() throws IOException, InterruptedException {
        // The route without /v2 lists only running sandboxes.
        List<String> states = call.request().getRequestURI().startsWith("/v2")
                ? Query.of(call.request()).getOrDefault("state", List.of("running,paused")).stream()
                        .flatMap(text -> Stream.of(text.split(",")))
                        .toList()
                : List.of("running");
        Optional<String> template = call.query("template");
        Instant earliest = earliestStart();
        Stream<SandboxInfo> matching = session.list(metadata()).stream()
                .filter(info -> states.contains(SandboxJson.stateOf(info))
                        && !SandboxJson.startOf(info).isBefore(earliest)
                        && template.map(SandboxJson.templateOf(info, settings)::equals)
                                .orElse(true));
        List<JsonObject> page = new ArrayList<>();
        for (SandboxInfo info : Pages.select(call, matching, one -> Pages.keyOf(one.createdAt(), one.id()))) {
            try {
                page.add(SandboxJson.full(session.controls(info.id()), settings));
            } catch (SandboxException e) {
                if (e.code() != NOT_FOUND) {
                    throw e;
                }
            }
        }
        call.answer(200, page);
    }

    private Instant earliestStart() {
        try {
            return call.query("startedAfter")
                    .map(text -> OffsetDateTime.parse(text).toInstant())
                    .orElse(Instant.EPOCH);
        } catch (DateTimeException e) {
            throw new E2bException(400, "startedAfter must be a time such as 2030-01-31T12:00:00Z.");
        }
    }

    /** Parses the metadata filter: a nested query string whose keys and values the SDKs URL-encode twice. */
    private Map<String, String> metadata() {
        Map<String, String> labels = new HashMap<>();
        for (String pair :
                call.query("metadata").map(text -> List.of(text.split("&"))).orElse(List.of())) {
            String[] parts = pair.split("=", 2);
            labels.put(
                    Query.decode(Query.decode(parts[0])),
                    Query.decode(Query.decode(parts.length == 2 ? parts[1] : "")));
        }
        return labels;
    }
}
