package io.agenticsandbox.server.config;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.Suggestions;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A value in a YAML or JSON file, with its line number. Keys may be written as max-sandboxes, max_sandboxes or
 * maxSandboxes. A scalar keeps its text as typed. An absent scalar has empty text.
 */
record Node(String file, int line, String key, String scalar, List<Node> children, Kind kind) {
    static final int MAX_BYTES = 1 << 20;
    private static final int MAX_DEPTH = 20;

    enum Kind {
        ABSENT,
        /** The key is present, with no value or with null. */
        NULL,
        SCALAR,
        LIST,
        MAP
    }

    static Node read(Path file) {
        try (InputStream input = Files.newInputStream(file)) {
            return parse(file.toString(), input.readNBytes(MAX_BYTES + 1));
        } catch (IOException e) {
            throw new InvalidValueException(
                    "The file " + file + " cannot be read (" + e.getClass().getSimpleName() + ").");
        }
    }

    /** Parses YAML or JSON. Error messages use source as the file's name. */
    static Node parse(String source, byte[] bytes) {
        String text = decode(source, bytes);
        try {
            try {
                // YAML accepts most JSON, but not tabs or certain characters.
                return parse(source, new JsonFactory().createParser(text));
            } catch (JsonProcessingException notJson) {
                return parse(
                        source,
                        new YAMLFactory()
                                .createParser(text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text));
            }
        } catch (IOException e) {
            JsonLocation place = e instanceof JsonProcessingException failure ? failure.getLocation() : null;
            String reason = e instanceof JsonProcessingException failure
                    ? failure.getOriginalMessage()
                    : String.valueOf(e.getMessage());
            throw new InvalidValueException(source + ", near line " + (place == null ? 1 : place.getLineNr())
                    + ", is neither YAML nor JSON: " + reason.substring(0, Math.min(reason.length(), 400)));
        }
    }

    private static Node parse(String source, JsonParser parser) throws IOException {
        try (parser) {
            Node root = parser.nextToken() == null
                    ? new Node(source, 1, "the top level", "", List.of(), Kind.ABSENT)
                    : read(source, parser, "the top level", 1, 0);
            if (parser.nextToken() != null) {
                throw new InvalidValueException(source + ", line "
                        + parser.currentTokenLocation().getLineNr() + ": a second document begins. Keep one.");
            }
            return root;
        }
    }

    /**
     * Validates keys, enums, booleans, numbers and patterns against a JSON Schema, as leniently as the other methods
     * read them.
     */
    Node conformTo(JsonObject schema) {
        if (!isPresent()) {
            return this;
        }
        if (schema.has("properties")) {
            only(schema.object("properties").names().toArray(String[]::new));
            schema.object("properties")
                    .asMap()
                    .forEach((name, property) -> get(name).conformTo(JsonObject.of(property)));
            schema.strings("required").stream()
                    .filter(name -> !get(name).isPresent())
                    .findFirst()
                    .ifPresent(name -> {
                        throw refusal("needs the key " + name + ".");
                    });
        } else if (schema.has("enum")) {
            choice(schema.strings("enum").stream()
                    .map(word -> word.toLowerCase(Locale.ROOT))
                    .toArray(String[]::new));
        } else if (schema.has("pattern") && !(text().length() < 1000 && text().matches(schema.text("pattern")))) {
            throw refusal("cannot be " + quote(text()) + "."
                    + Suggestions.didYouMean(text(), schema.strings("examples")) + " " + schema.text("description"));
        } else {
            switch (schema.text("type")) {
                case "array" -> items().forEach(item -> item.conformTo(schema.object("items")));
                case "object" -> pairs();
                case "boolean" -> flag();
                case "integer" ->
                    count(
                            schema.integer("minimum").orElse(0L),
                            schema.integer("maximum").orElse((long) Integer.MAX_VALUE));
                default -> text();
            }
        }
        return this;
    }

    /** Returns a map of scalars. The user chooses the keys, so they are not normalized. */
    Map<String, String> pairs() {
        Map<String, String> pairs = new LinkedHashMap<>();
        for (Node member : members()) {
            if (pairs.put(member.key, member.text()) != null) {
                throw member.refusal("is set twice. Keep one.");
            }
        }
        return pairs;
    }

    int count(long least, long most) {
        String digits = text().strip();
        if (!digits.matches("\\d{1,9}") || Long.parseLong(digits) < least || Long.parseLong(digits) > most) {
            throw refusal("must be a whole number from " + least + " to " + most + ".");
        }
        return Integer.parseInt(digits);
    }

    Optional<Long> size(long least) {
        Optional<Long> bytes = optionalText().map(text -> Quantities.parseSize(source(), text));
        if (bytes.filter(size -> size < least).isPresent()) {
            throw refusal("must be at least " + Quantities.formatSize(least) + ". A bare number counts bytes.");
        }
        return bytes;
    }

    Optional<Duration> duration() {
        return optionalText().map(text -> Quantities.parseDuration(source(), text));
    }

    /** Applies the reader, or returns empty if this value is absent. */
    <T> Optional<T> as(Function<Node, T> reader) {
        return isPresent() ? Optional.of(reader.apply(this)) : Optional.empty();
    }

    /** Returns an enum value that a schema has already validated. */
    String word() {
        return text().strip().toLowerCase(Locale.ROOT);
    }

    boolean isPresent() {
        return kind != Kind.ABSENT && kind != Kind.NULL;
    }

    boolean isNull() {
        return kind == Kind.NULL;
    }

    /**
     * Reads a setting that grants rights. A key without a value grants no rights. An absent key inherits all rights.
     */
    <T> Optional<T> asGrant(Function<Node, T> reader) {
        return kind == Kind.ABSENT ? Optional.empty() : Optional.of(reader.apply(this));
    }

    /** Rejects a key without a value. For a restriction, treating such a key as absent would lift the restriction. */
    Node notNull() {
        if (isNull()) {
            throw refusal("has no value. Give it one, or remove the key.");
        }
        return this;
    }

    /** The members of a map whose keys the user chooses. */
    List<Node> members() {
        if (isPresent() && kind != Kind.MAP) {
            throw refusal("must hold `key: value` pairs.");
        }
        return children;
    }

    /** Rejects unknown and duplicate keys. */
    Node only(String... keys) {
        Set<String> seen = new HashSet<>();
        for (Node member : members()) {
            if (Stream.of(keys).noneMatch(member::hasKey)) {
                throw new InvalidValueException(member.place() + ": there is no setting " + quote(member.key) + "."
                        + Suggestions.didYouMean(member.key, List.of(keys)));
            }
            if (!seen.add(simplified(member.key))) {
                throw member.refusal("is set twice. Keep one.");
            }
        }
        return this;
    }

    Node get(String wanted) {
        return members().stream()
                .filter(member -> member.hasKey(wanted))
                .findFirst()
                .orElse(new Node(file, line, wanted, "", List.of(), Kind.ABSENT));
    }

    /** A single value counts as a list of one. */
    List<Node> items() {
        return kind == Kind.LIST || !isPresent() ? children : List.of(this);
    }

    String text() {
        if (kind != Kind.SCALAR) {
            throw refusal("needs a plain value.");
        }
        return scalar;
    }

    Optional<String> optionalText() {
        return isPresent() ? Optional.of(text()) : Optional.empty();
    }

    List<String> texts() {
        return items().stream().map(Node::text).toList();
    }

    String choice(String... allowed) {
        String word = text().strip().toLowerCase(Locale.ROOT);
        if (!List.of(allowed).contains(word)) {
            throw refusal("must be one of " + String.join(", ", allowed) + ", not " + quote(text()) + "."
                    + Suggestions.didYouMean(word, List.of(allowed)));
        }
        return word;
    }

    boolean flag() {
        return isPresent() && choice("true", "false", "yes", "no").matches("true|yes");
    }

    /** Resolves a relative path against the file's folder, because a client may start the server in any folder. */
    Path path() {
        return Path.of(file).toAbsolutePath().resolveSibling(Values.toPath(text()));
    }

    String place() {
        return file + ", line " + line;
    }

    /** Returns this value's location and key, for error messages. */
    String source() {
        return place() + ": " + key;
    }

    InvalidValueException refusal(String what) {
        return new InvalidValueException(source() + " " + what);
    }

    boolean hasKey(String wanted) {
        return simplified(key).equals(simplified(wanted));
    }

    private static String simplified(String key) {
        return key.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
    }

    private static Node read(String file, JsonParser parser, String key, int line, int depth) throws IOException {
        JsonToken token = parser.currentToken();
        if (depth > MAX_DEPTH || (parser instanceof YAMLParser yaml && yaml.isCurrentAlias())) {
            throw new InvalidValueException(file + ", line " + line + ": aliases, and nesting beyond " + MAX_DEPTH
                    + " levels, are not supported.");
        }
        if (token.isScalarValue()) {
            boolean isNull = token == JsonToken.VALUE_NULL
                    || (depth == 0 && parser.getText().isEmpty());
            return new Node(file, line, key, parser.getText(), List.of(), isNull ? Kind.NULL : Kind.SCALAR);
        }
        List<Node> children = new ArrayList<>();
        for (JsonToken next = parser.nextToken(); !next.isStructEnd(); next = parser.nextToken()) {
            int childLine = parser.currentTokenLocation().getLineNr();
            String childKey = next == JsonToken.FIELD_NAME ? parser.getText() : key;
            if (next == JsonToken.FIELD_NAME) {
                parser.nextToken();
            }
            children.add(read(file, parser, childKey, childLine, depth + 1));
        }
        return new Node(file, line, key, "", children, token == JsonToken.START_ARRAY ? Kind.LIST : Kind.MAP);
    }

    private static String decode(String file, byte[] bytes) {
        if (bytes.length > MAX_BYTES) {
            throw new InvalidValueException(file + " is larger than 1 MiB.");
        }
        StringWriter text = new StringWriter();
        // YAML's own reader: it skips a byte order mark, and refuses malformed bytes instead of replacing them.
        try (Reader reader = new UnicodeReader(new ByteArrayInputStream(bytes))) {
            reader.transferTo(text);
        } catch (IOException malformed) {
            throw new InvalidValueException(file + " is not valid UTF-8. Save it as UTF-8.");
        }
        return text.toString();
    }
}
