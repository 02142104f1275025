package io.agenticsandbox.server.rest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Inspects, moves, removes and watches files, with the permissions of the sandbox's user. */
final class PathRoutes {
    record PathRequest(String path, @Nullable String to) {}

    record WatchRequest(
            String path, boolean recursive, @Nullable String timeout) {}

    record FileInfo(
            String path,
            String type,
            long size,
            String mode,
            String owner,
            String group,
            String modifiedAt,
            @Nullable String linkTarget) {
        static FileInfo of(SandboxFiles.Info file) {
            return new FileInfo(
                    file.path(),
                    file.type().name().toLowerCase(Locale.ROOT),
                    file.size(),
                    String.format(Locale.ROOT, "%03o", file.mode()),
                    file.owner(),
                    file.group(),
                    file.modifiedAt().toString(),
                    file.linkTarget().orElse(null));
        }
    }

    record Change(String type, String path) {}

    private interface Operation {
        SandboxFiles.Info on(SandboxFiles files, PathRequest wanted) throws InterruptedException;
    }

    private PathRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives("stat", call -> apply(call, (files, wanted) -> files.stat(wanted.path())));
        routes.gives("makeFolder", call -> apply(call, (files, wanted) -> files.makeFolder(wanted.path())));
        routes.gives(
                "move", call -> apply(call, (files, wanted) -> files.move(wanted.path(), requireNonNull(wanted.to()))));
        routes.does("removeFile", call -> {
            try (Sandbox sandbox = call.acquire()) {
                sandbox.files().remove(call.bind(PathRequest.class).path());
            }
        });
        routes.does("watch", PathRoutes::watch);
    }

    private static FileInfo apply(RestCall call, Operation operation) throws InterruptedException {
        try (Sandbox sandbox = call.acquire()) {
            return FileInfo.of(operation.on(sandbox.files(), call.bind(PathRequest.class)));
        }
    }

    private static void watch(RestCall call) throws IOException, InterruptedException {
        WatchRequest wanted = call.bind(WatchRequest.class);
        Instant end = RestCall.duration("timeout", wanted.timeout())
                .map(Instant.now()::plus)
                .orElse(Instant.MAX);
        try (Sandbox sandbox = call.acquire()) {
            String watcher = sandbox.files().watch(wanted.path(), wanted.recursive());
            try {
                Responses.stream(call.response(), Responses.LINES, "\n");
                while (call.stillAllowed().getAsBoolean() && Instant.now().isBefore(end)) {
                    StringBuilder lines = new StringBuilder();
                    for (SandboxFiles.Change change : sandbox.files().changes(watcher, Responses.HEARTBEAT)) {
                        lines.append(new String(
                                        RestJson.bytes(new Change(
                                                change.type().name().toLowerCase(Locale.ROOT), change.path())),
                                        UTF_8))
                                .append('\n');
                    }
                    Responses.stream(call.response(), Responses.LINES, lines.isEmpty() ? "\n" : lines.toString());
                }
            } finally {
                sandbox.files().unwatch(watcher);
            }
        }
    }
}
