package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.tools.Caller;
import java.io.ByteArrayOutputStream;
import java.net.URLConnection;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sandboxes' files as MCP resources, so that a client can show and save them. */
final class Resources {
    private static final String SCHEME = "sandbox";
    private static final int MAX_LISTED = 500;
    private static final int MAX_BYTES = 16 << 20;
    private static final Map<String, String> TYPES =
            Map.of("csv", "text/csv", "json", "application/json", "md", "text/markdown", "py", "text/x-python");

    private Resources() {}

    static JsonObject templates() {
        return new JsonObject()
                .put(
                        "resourceTemplates",
                        List.of(Map.of(
                                "uriTemplate",
                                SCHEME + "://{sandbox}{+path}",
                                "name",
                                "Sandbox file",
                                "description",
                                "A file by its sandbox's id or name and its absolute path.")));
    }

    /** Lists the first files in each running sandbox's /workspace. Does not start any sandbox. */
    static JsonObject list(Caller caller) throws InterruptedException {
        List<Map<String, Object>> files = new ArrayList<>();
        for (SandboxInfo info : caller.session().list(Map.of())) {
            if (info.state() == SandboxInfo.State.RUNNING && files.size() < MAX_LISTED) {
                try (Sandbox sandbox = caller.session().acquire(Target.of(info.id()))) {
                    addFiles(sandbox, files);
                } catch (SandboxException goneMeanwhile) {
                    // Skip this sandbox and list the others.
                }
            }
        }
        return new JsonObject().put("resources", files);
    }

    static JsonObject read(JsonObject params, Caller caller) throws InterruptedException {
        String uri = params.text("uri");
        Matcher parts = Pattern.compile(SCHEME + "://([^/]+)(/.*)").matcher(uri);
        Optional<SandboxInfo> owner = parts.matches()
                ? caller.session().list(Map.of()).stream()
                        .filter(info ->
                                info.id().equals(parts.group(1)) || info.name().equals(Optional.of(parts.group(1))))
                        .findFirst()
                : Optional.empty();
        if (owner.isEmpty()) {
            throw new RpcError(
                    RpcError.RESOURCE_NOT_FOUND,
                    NOT_FOUND,
                    quote(uri) + " is in no sandbox. Use sandbox://ID/workspace/FILE.");
        }
        try (Sandbox sandbox = caller.session().acquire(Target.of(owner.get().id()))) {
            String path = URLDecoder.decode(parts.group(2).replace("+", "%2B"), UTF_8);
            ByteArrayOutputStream content = new ByteArrayOutputStream();
            String type = sandbox.download(path, content, MAX_BYTES) ? "application/x-tar" : typeOf(path);
            return new JsonObject()
                    .put(
                            "contents",
                            List.of(contents(content.toByteArray())
                                    .put("uri", uri)
                                    .putIfSet("mimeType", type)
                                    .asMap()));
        } catch (SandboxException e) {
            throw new RpcError(
                    e.code() == NOT_FOUND ? RpcError.RESOURCE_NOT_FOUND : RpcError.INVALID_PARAMS,
                    e.code(),
                    String.valueOf(e.getMessage()));
        } catch (IllegalArgumentException e) {
            throw new RpcError(RpcError.INVALID_PARAMS, INVALID_ARGUMENT, "The uri has a % that is no escape.");
        }
    }

    private static void addFiles(Sandbox sandbox, List<Map<String, Object>> files) throws InterruptedException {
        Deque<String> folders = new ArrayDeque<>(List.of("/workspace"));
        for (int visits = 0; !folders.isEmpty() && visits < MAX_LISTED && files.size() < MAX_LISTED; visits++) {
            String folder = folders.remove();
            List<FilePage.Entry> entries =
                    sandbox.read(FileRead.of(folder)) instanceof FilePage.Folder page ? page.entries() : List.of();
            for (FilePage.Entry entry : entries) {
                String path = folder + "/" + entry.name();
                if (entry.type().equals("directory") && !entry.name().matches("\\..*|node_modules|__pycache__")) {
                    folders.add(path);
                } else if (entry.type().equals("file") && files.size() < MAX_LISTED) {
                    String encoded =
                            URLEncoder.encode(path, UTF_8).replace("+", "%20").replace("%2F", "/");
                    files.add(new JsonObject()
                            .put("uri", SCHEME + "://" + sandbox.id() + encoded)
                            .put("name", path.substring("/workspace/".length()))
                            .put("size", entry.size())
                            .putIfSet("mimeType", typeOf(path))
                            .asMap());
                }
            }
        }
    }

    private static JsonObject contents(byte[] bytes) {
        String text = new String(bytes, UTF_8);
        return text.contains("\0") || !Arrays.equals(text.getBytes(UTF_8), bytes)
                ? new JsonObject().put("blob", Base64.getEncoder().encodeToString(bytes))
                : new JsonObject().put("text", text);
    }

    private static String typeOf(String path) {
        return TYPES.getOrDefault(
                path.substring(path.lastIndexOf('.') + 1),
                requireNonNullElse(URLConnection.guessContentTypeFromName(path), ""));
    }
}
