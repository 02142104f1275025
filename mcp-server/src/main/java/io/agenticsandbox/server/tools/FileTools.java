package io.agenticsandbox.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.FileEdit;
import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.config.Values;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** read_file, write_file and edit_file. */
final class FileTools {
    private FileTools() {}

    static ToolResult read(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        if (arguments.flag("save")) {
            return save(call);
        }
        FileRead read = FileRead.of(arguments.text("path"))
                .fromLine(arguments.integer("offset").orElse(0L))
                .withLineLimit(arguments.integer("limit").orElse(0L))
                .fromByte(arguments.integer("byte_offset").orElse(-1L));
        read = switch (arguments.text("encoding")) {
            case "" -> read;
            case "base64" -> read.withEncoding(FilePage.Encoding.BASE64);
            case "utf-8" -> read.withEncoding(FilePage.Encoding.UTF_8);
            case "text" -> read.withEncoding(FilePage.Encoding.UTF_8).withExtractedText(true);
            default -> read.withCharset(arguments.text("encoding"));
        };
        try (Sandbox sandbox = call.acquire()) {
            FilePage page = sandbox.read(read);
            return ToolResult.in(sandbox, fields(page))
                    .with(page instanceof FilePage.Image image ? List.of(image.picture()) : List.of());
        }
    }

    static ToolResult edit(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        FileEdit edit = FileEdit.of(arguments.text("path"), arguments.text("old_text"), arguments.text("new_text"))
                .withReplaceAll(arguments.flag("replace_all"));
        try (Sandbox sandbox = call.acquire()) {
            return ToolResult.in(sandbox, new JsonObject().put("replaced", sandbox.edit(edit)));
        }
    }

    private static ToolResult save(ToolCall call) throws InterruptedException {
        if (Stream.of("offset", "limit", "byte_offset").anyMatch(call.arguments()::has)) {
            throw new InvalidValueException("save takes the whole file. Leave out offset, limit and byte_offset.");
        }
        try (Sandbox sandbox = call.acquire()) {
            Path saved = sandbox.save(call.arguments().text("path"));
            return ToolResult.in(
                    sandbox,
                    withLocation(new JsonObject().put("size", saved.toFile().length()), saved, call));
        }
    }

    /** Adds the saved file's location to the result. */
    static JsonObject withLocation(JsonObject fields, Path saved, ToolCall call) {
        return call.caller()
                .downloads()
                .map(links -> fields.put("url", links.apply(saved).toString()))
                .orElseGet(() -> fields.put("host_path", saved.toString()));
    }

    static ToolResult write(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        if (arguments.has("from_host") ? !arguments.text("content").isEmpty() : !arguments.has("content")) {
            throw new InvalidValueException(
                    "write_file needs either the argument content or from_host. Pass one of them.");
        }
        byte[] content = isBase64(arguments)
                ? decodeBase64(arguments.text("content"))
                : arguments.text("content").getBytes(UTF_8);
        FileWrite write = FileWrite.to(arguments.text("path")).appending(arguments.flag("append"));
        if (arguments.has("mode")) {
            write = write.withMode(Integer.parseInt(arguments.text("mode").replace("o", ""), 8));
        }
        try (Sandbox sandbox = call.acquire()) {
            WrittenFile written = arguments.has("from_host")
                    ? sandbox.copyFromHost(Values.toPath(arguments.text("from_host")), write)
                    : sandbox.write(write, content);
            return ToolResult.in(
                    sandbox, new JsonObject().put("path", written.path()).put("size", written.size()));
        }
    }

    private static JsonObject fields(FilePage page) {
        return switch (page) {
            case FilePage.Content file ->
                new JsonObject()
                        .put("content", file.content())
                        .put("encoding", file.encoding().label())
                        .put("size", file.size())
                        .putIfSet(
                                "truncated",
                                file.nextLine().isPresent() || file.nextByte().isPresent())
                        .put("next_offset", file.nextLine().orElse(null))
                        .put("next_byte_offset", file.nextByte().orElse(null));
            case FilePage.Image image -> new JsonObject().put("size", image.size());
            case FilePage.Folder folder ->
                new JsonObject()
                        .put(
                                "entries",
                                folder.entries().stream().map(FileTools::fields).toList())
                        .putIfSet("truncated", folder.nextEntry().isPresent())
                        .put("next_offset", folder.nextEntry().orElse(null));
        };
    }

    private static Map<String, Object> fields(FilePage.Entry entry) {
        return new JsonObject()
                .put("name", entry.name())
                .put("type", entry.type())
                .put("size", entry.size())
                .asMap();
    }

    private static boolean isBase64(JsonObject arguments) {
        return arguments.text("encoding").equals("base64");
    }

    /**
     * Decodes base64, accepting line breaks and the URL alphabet. The MIME decoder would also ignore invalid
     * characters.
     */
    private static byte[] decodeBase64(String text) {
        try {
            return Base64.getDecoder()
                    .decode(text.replaceAll("\\s", "").replace('-', '+').replace('_', '/'));
        } catch (IllegalArgumentException e) {
            throw new InvalidValueException(
                    "content is not valid base64 (" + e.getMessage() + "). For text, leave out encoding.");
        }
    }
}
