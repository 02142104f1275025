package io.agenticsandbox.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.Responses;
import io.agenticsandbox.server.web.UploadBody;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.apache.commons.fileupload2.core.FileItemInput;
import org.apache.commons.fileupload2.core.FileItemInputIterator;
import org.apache.commons.fileupload2.core.FileUploadException;
import org.apache.commons.fileupload2.jakarta.servlet6.JakartaServletFileUpload;
import org.apache.commons.fileupload2.jakarta.servlet6.JakartaServletRequestContext;

/** envd's /files: downloads and uploads, streamed. */
final class FileTransfer {
    private static final String METADATA_HEADER = "x-metadata-";
    private static final int MAX_METADATA_LENGTH = 4096;
    private static final int MAX_FILES = 10_000;

    private final E2bCall call;
    private final Optional<String> user;
    private final SandboxFiles files;

    FileTransfer(E2bCall call, Sandbox sandbox) {
        this.call = call;
        this.user = Users.of(call);
        this.files = sandbox.files().privileged(user);
    }

    /** Authenticates a request without headers by its signature, which covers the path, direction, user and expiry. */
    static AccessTokens.Issued signerOf(E2bCall call, AccessTokens tokens) {
        Optional<Long> expiry = call.number("signature_expiration");
        String prefix = String.join(
                ":",
                call.query("path").orElse(""),
                isUpload(call) ? "write" : "read",
                call.query("username").orElse(""),
                "");
        AccessTokens.Issued signer = call.query("signature")
                .filter(any -> call.header("Authorization").isEmpty())
                .flatMap(signature -> tokens.findSigner(
                        signature, prefix, expiry.map(time -> ":" + time).orElse("")))
                .orElseThrow(
                        () -> new E2bException(401, "The signature is missing or wrong, or its sandbox does not run."));
        if (expiry.filter(time -> time < Instant.now().getEpochSecond()).isPresent()) {
            throw new E2bException(401, "signature is already expired");
        }
        return signer;
    }

    void serve() throws IOException, InterruptedException {
        if (!isUpload(call)) {
            Responses.markAsDownload(call.response(), "application/octet-stream");
            files.read(pathOf(call.query("path")), call.response().getOutputStream());
            return;
        }
        try (UploadBody body =
                new UploadBody(call.request().getInputStream(), call.request().getContentLengthLong())) {
            call.answer(200, upload(body));
        } catch (FileUploadException | ZipException e) {
            throw new E2bException(400, "The body cannot be read: " + e.getMessage());
        } catch (SandboxException e) {
            throw e.code() == ErrorCode.QUOTA_EXCEEDED ? new E2bException(507, e.getMessage()) : e;
        }
    }

    private List<JsonObject> upload(UploadBody body) throws IOException, InterruptedException {
        boolean isCompressed =
                call.header("Content-Encoding").filter("gzip"::equalsIgnoreCase).isPresent();
        InputStream content = isCompressed ? new GZIPInputStream(body) : body;
        if (!JakartaServletFileUpload.isMultipartContent(call.request())) {
            return List.of(write(
                    call.query("path"),
                    content,
                    isCompressed ? 0 : Math.max(0, call.request().getContentLengthLong())));
        }
        JakartaServletFileUpload<?, ?> parser = new JakartaServletFileUpload<>();
        parser.setHeaderCharset(UTF_8);
        FileItemInputIterator parts = parser.getItemIterator(new JakartaServletRequestContext(call.request()) {
            @Override
            public InputStream getInputStream() {
                return content;
            }
        });
        List<JsonObject> written = new ArrayList<>();
        while (parts.hasNext()) {
            if (written.size() == MAX_FILES) {
                throw new E2bException(400, "One request may have " + MAX_FILES + " files.");
            }
            FileItemInput part = parts.next();
            if ("file".equals(part.getFieldName())) {
                written.add(write(
                        call.query("path").or(() -> Optional.ofNullable(part.getName())), part.getInputStream(), 0));
            }
        }
        return written;
    }

    private JsonObject write(Optional<String> path, InputStream content, long size) throws InterruptedException {
        SandboxFiles.Info file = files.write(pathOf(path), content, size, attributes());
        return new JsonObject()
                .put("name", FilesystemService.nameOf(file))
                .put("path", file.path())
                .put("type", "file")
                .putIfSet("metadata", FilesystemService.metadataOf(file));
    }

    private Map<String, String> attributes() {
        Map<String, String> attributes = new TreeMap<>();
        for (String header : Collections.list(call.request().getHeaderNames())) {
            String name = header.toLowerCase(Locale.ROOT);
            if (name.startsWith(METADATA_HEADER)) {
                attributes.put(
                        FilesystemService.METADATA_PREFIX + name.substring(METADATA_HEADER.length()),
                        call.request().getHeader(header));
            }
        }
        if (attributes.toString().length() > MAX_METADATA_LENGTH) {
            throw new E2bException(400, "A file's metadata may have " + MAX_METADATA_LENGTH + " characters.");
        }
        return attributes;
    }

    private String pathOf(Optional<String> path) {
        return Users.resolve(user, path.orElseThrow(() -> new E2bException(400, "The file needs a path.")));
    }

    private static boolean isUpload(E2bCall call) {
        return call.request().getMethod().equals("POST");
    }
}
