package io.agenticsandbox.server.rest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.web.Responses;
import io.agenticsandbox.server.web.UploadBody;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Uploads and downloads. Files are streamed, so memory use does not depend on their size. */
final class FileRoutes {
    private static final String TAR = "application/x-tar";

    record DownloadRequest(String path, boolean skipUnreadable) {}

    record UploadRequest(
            String path, boolean append, @Nullable String mode) {}

    /** A folder has no size. */
    record Written(String path, @Nullable Long size) {}

    record ListRequest(@Nullable String path, long offset) {}

    record Entry(String name, String type, long size) {}

    record Entries(List<Entry> entries, @Nullable Long nextOffset) {}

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
            DownloadRequest wanted = call.bind(DownloadRequest.class);
            Function<Boolean, OutputStream> opener = isFolder -> {
                Responses.markAsDownload(response, isFolder ? TAR : "application/octet-stream");
                return body;
            };
            if (!wanted.skipUnreadable()) {
                sandbox.download(wanted.path(), opener);
                return;
            }
            sandbox.downloadReadable(wanted.path(), isFolder -> {
                sandbox.notices().stream()
                        .filter(notice -> notice.contains("left out"))
                        .findFirst()
                        .ifPresent(notice -> response.setHeader(
                                "Sandbox-Notice",
                                URLEncoder.encode(notice, UTF_8).replace("+", "%20")));
                return opener.apply(isFolder);
            });
        }
    }

    private static Written upload(RestCall call) throws IOException, InterruptedException {
        UploadRequest wanted = call.bind(UploadRequest.class);
        boolean isArchive = String.valueOf(call.request().getContentType()).startsWith(TAR);
        if (isArchive && (wanted.append() || wanted.mode() != null)) {
            throw new InvalidValueException(
                    "append and mode are for a file, and the body is a folder. Leave them out.");
        }
        FileWrite write = FileWrite.to(wanted.path()).appending(wanted.append());
        write = wanted.mode() == null ? write : write.withMode(Integer.parseInt(wanted.mode(), 8));
        long length = call.request().getContentLengthLong();
        try (Sandbox sandbox = call.acquire();
                UploadBody body = new UploadBody(call.request().getInputStream(), length)) {
            if (isArchive) {
                return new Written(sandbox.unpack(write.path(), body), null);
            }
            WrittenFile written = sandbox.upload(write, body, Math.max(0, length));
            return new Written(written.path(), written.size());
        }
    }

    private static Entries list(RestCall call) throws InterruptedException {
        ListRequest wanted = call.bind(ListRequest.class);
        FileRead read = FileRead.of(requireNonNullElse(wanted.path(), ".")).fromLine(wanted.offset());
        try (Sandbox sandbox = call.acquire()) {
            if (!(sandbox.read(read) instanceof FilePage.Folder folder)) {
                throw new InvalidValueException("path is a file. GET it from …/files.");
            }
            return new Entries(
                    folder.entries().stream()
                            .map(entry -> new Entry(entry.name(), entry.type(), entry.size()))
                            .toList(),
                    folder.nextEntry().orElse(null));
        }
    }
}
