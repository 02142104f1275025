package io.agenticsandbox.server.config;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Suggestions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A value of a YAML or JSON file that knows its line. Keys may be written as max-sandboxes, max_sandboxes or
 * maxSandboxes. A scalar keeps its text as typed, and one that is absent is empty.
 */
record Node(Path file, int line, String key, String scalar, List<Node> children, Kind kind) {
    private static final int LARGEST_BYTES = 1 << 20;
    private static final int DEEPEST = 20;

    enum Kind {
        ABSENT,
        SCALAR,
        LIST,
        MAP
    }

    static Node read(Path file) {
        try (InputStream input = Files.newInputStream(file)) {
            String text = decode(file, input.readNBytes(LARGEST_BYTES + 1));
            // YAML holds JSON, except for the tabs with which editors indent it.
            try (YAMLParser parser = new YAMLFactory()
                    .createParser(text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text)) {
                Node root = parser.nextToken() == null
                        ? new Node(file, 1, "the file", "", List.of(), Kind.ABSENT)
                        : read(file, parser, "the file", 1, 0);
                if (parser.nextToken() != null) {
                    throw new InvalidValueException(file + ", line "
                            + parser.currentTokenLocation().getLineNr() + ": a second document begins. Keep one.");
                }
                return root;
            }
        } catch (JsonProcessingException e) {
            int line = e.getLocation() == null ? 1 : e.getLocation().getLineNr();
            throw new InvalidValueException(
                    file + ", near line " + line + ", is neither YAML nor JSON: " + e.getOriginalMessage());
        } catch (IOException e) {
            throw new InvalidValueException(
                    "The file " + file + " cannot be read (" + e.getClass().getSimpleName() + ").");
        }
    }

    boolean isPresent() {
        return kind != Kind.ABSENT;
    }

    /** The members of a map whose keys the user chooses. */
    List<Node> members() {
        if (isPresent() && kind != Kind.MAP) {
            throw refusal("must hold `key: value` pairs.");
        }
        return children;
    }

    /** Refuses any other key, and one that is set twice. */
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

    /** A client may start the server in any folder, so a relative path can only mean one beside the file. */
    Path path() {
        return file.toAbsolutePath().resolveSibling(Values.toPath(text()));
    }

    String place() {
        return file + ", line " + line;
    }

    InvalidValueException refusal(String what) {
        return new InvalidValueException(place() + ": " + key + " " + what);
    }

    private boolean hasKey(String wanted) {
        return simplified(key).equals(simplified(wanted));
    }

    private static String simplified(String key) {
        return key.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
    }

    private static Node read(Path file, YAMLParser parser, String key, int line, int depth) throws IOException {
        JsonToken token = parser.currentToken();
        if (depth > DEEPEST || parser.isCurrentAlias()) {
            throw new InvalidValueException(file + ", line " + line + ": aliases, and nesting beyond " + DEEPEST
                    + " levels, are not supported.");
        }
        if (token.isScalarValue()) {
            boolean isAbsent = token == JsonToken.VALUE_NULL
                    || (depth == 0 && parser.getText().isEmpty());
            return new Node(file, line, key, parser.getText(), List.of(), isAbsent ? Kind.ABSENT : Kind.SCALAR);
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

    private static String decode(Path file, byte[] bytes) {
        if (bytes.length > LARGEST_BYTES) {
            throw new InvalidValueException("The file " + file + " is larger than 1 MiB.");
        }
        boolean wide = bytes.length > 1 && (bytes[0] & bytes[1] & 0xfe) == 0xfe;
        return new String(bytes, wide ? StandardCharsets.UTF_16 : UTF_8).replaceFirst("^\uFEFF", "");
    }
}
