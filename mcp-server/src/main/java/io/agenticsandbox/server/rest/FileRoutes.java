package io.agenticsandbox.server.rest;

import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;

/** Files in and out, streamed, so that their size costs the server no memory. */
final class FileRoutes {
    private static final String TAR = "application/x-tar";

    private FileRoutes() {}

    static void addTo(Handlers routes) {
        routes.does("download", FileRoutes::download);
        routes.gives("upload", FileRoutes::upload);
        routes.gives("listFolder", FileRoutes::list);
    }

    private static void download(RestCall call) throws IOException, InterruptedException {
        HttpServletResponse response = call.response();
        OutputStream body = response.getOutputStream();
        try (Sandbox sandbox = call.acquire()) {
            sandbox.download(call.arguments().text("path"), isFolder -> {
                // A sandbox's HTML must never run on this origin.
                response.setContentType(isFolder ? TAR : "application/octet-stream");
                response.setHeader("Content-Disposition", "attachment");
                response.setHeader("Content-Security-Policy", "sandbox");
                response.setHeader("X-Content-Type-Options", "nosniff");
                return body;
            });
        }
    }

    private static JsonObject upload(RestCall call) throws IOException, InterruptedException {
        JsonObject arguments = call.arguments();
        boolean isArchive = String.valueOf(call.request().getContentType()).startsWith(TAR);
        if (isArchive && (arguments.flag("append") || arguments.has("mode"))) {
            throw new InvalidValueException(
                    "append and mode are for a file, and the body is a folder. Leave them out.");
        }
        FileWrite write = FileWrite.to(arguments.text("path")).appending(arguments.flag("append"));
        write = arguments
                .string("mode")
                .map(mode -> Integer.parseInt(mode, 8))
                .map(write::withMode)
                .orElse(write);
        try (Sandbox sandbox = call.acquire()) {
            if (isArchive) {
                return new JsonObject()
                        .put("path", sandbox.unpack(write.path(), call.request().getInputStream()));
            }
            WrittenFile written = sandbox.upload(
                    write,
                    call.request().getInputStream(),
                    Math.max(0, call.request().getContentLengthLong()));
            return new JsonObject().put("path", written.path()).put("size", written.size());
        }
    }

    private static JsonObject list(RestCall call) throws InterruptedException {
        try (Sandbox sandbox = call.acquire()) {
            if (!(sandbox.read(FileRead.of(call.arguments().string("path").orElse("."))
                            .fromLine(call.arguments().integer("offset").orElse(0L)))
                    instanceof FilePage.Folder folder)) {
                throw new InvalidValueException("path is a file. GET it from …/files.");
            }
            return new JsonObject()
                    .put(
                            "entries",
                            folder.entries().stream()
                                    .map(entry -> new JsonObject()
                                            .put("name", entry.name())
                                            .put("type", entry.type())
                                            .put("size", entry.size()))
                                    .toList())
                    .put("next_offset", folder.nextEntry().orElse(null));
        }
    }
}
