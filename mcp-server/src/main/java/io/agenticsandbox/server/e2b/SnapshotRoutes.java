package io.agenticsandbox.server.e2b;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Snapshots;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.Optional;
import java.util.stream.Stream;

/** E2B's snapshots, which it treats as templates. */
record SnapshotRoutes(E2bCall call, Snapshots snapshots) {
    /** Finds a snapshot by id or name. E2B appends a tag to both. */
    static Optional<Snapshots.Info> find(Snapshots snapshots, String reference) throws InterruptedException {
        try {
            return Optional.of(snapshots.get(reference.replaceFirst(":default$", "")));
        } catch (SandboxException e) {
            if (e.code() != NOT_FOUND) {
                throw e;
            }
            return Optional.empty();
        }
    }

    void create(String sandbox) throws IOException, InterruptedException {
        call.answer(201, asJson(snapshots.create(sandbox, call.json().string("name"))));
    }

    void list() throws IOException {
        Stream<Snapshots.Info> matching = snapshots.list().stream()
                .filter(one -> call.query("sandboxID").map(one.source()::equals).orElse(true)
                        && (call.query("name").isEmpty() || call.query("name").equals(one.name())));
        call.answer(
                200,
                Pages.select(call, matching, one -> Pages.keyOf(one.createdAt(), one.id())).stream()
                        .map(SnapshotRoutes::asJson)
                        .toList());
    }

    void delete(String reference) throws InterruptedException {
        snapshots.delete(find(snapshots, reference)
                .orElseThrow(() -> new E2bException(404, "There is no such snapshot."))
                .id());
        call.answerEmpty();
    }

    private static JsonObject asJson(Snapshots.Info snapshot) {
        return new JsonObject()
                .put("snapshotID", snapshot.id())
                .put("names", snapshot.name().stream().toList());
    }
}
