package io.agenticsandbox.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Suggestions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads settings from YAML or JSON. Keys may be written as max-sandboxes, max_sandboxes or maxSandboxes. */
final class ConfigFile {
    private static final int LARGEST_BYTES = 1 << 20;

    private final Path file;
    private final Map<Option, Values.Given> settings = new EnumMap<>(Option.class);

    private ConfigFile(Path file) {
        this.file = file;
    }

    static Map<Option, Values.Given> read(Path file) {
        ConfigFile config = new ConfigFile(file);
        try (InputStream input = Files.newInputStream(file)) {
            config.parse(decode(file, input.readNBytes(LARGEST_BYTES + 1)));
            return config.settings;
        } catch (JsonProcessingException e) {
            int line = e.getLocation() == null ? 1 : e.getLocation().getLineNr();
            throw new InvalidValueException(
                    file + ", near line " + line + ", is neither YAML nor JSON: " + e.getOriginalMessage());
        } catch (IOException e) {
            throw new InvalidValueException("The config file " + file + " cannot be read ("
                    + e.getClass().getSimpleName() + ").");
        }
    }

    private static String decode(Path file, byte[] bytes) {
        if (bytes.length > LARGEST_BYTES) {
            throw new InvalidValueException("The config file " + file + " is larger than 1 MiB.");
        }
        boolean wide = bytes.length > 1 && (bytes[0] & bytes[1] & 0xfe) == 0xfe;
        return new String(bytes, wide ? java.nio.charset.StandardCharsets.UTF_16 : UTF_8).replaceFirst("^\uFEFF", "");
    }

    private void parse(String text) throws IOException {
        // YAML holds JSON, except for the tabs with which editors indent it.
        String yaml = text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text;
        try (YAMLParser parser = new YAMLFactory().createParser(yaml)) {
            JsonToken first = parser.nextToken();
            if (first == null || (first.isScalarValue() && parser.getText().isEmpty())) {
                return;
            }
            if (first != JsonToken.START_OBJECT) {
                throw refusal(parser, "the file must hold `key: value` pairs.");
            }
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                readSetting(parser);
            }
            if (parser.nextToken() != null) {
                throw refusal(parser, "a second document begins. Keep one.");
            }
        }
    }

    private void readSetting(YAMLParser parser) throws IOException {
        String key = parser.getText();
        Option option = option(parser, key);
        String source = place(parser) + ": " + key;
        List<String> texts = new ArrayList<>();
        if (parser.nextToken() == JsonToken.START_ARRAY && option.isRepeatable()) {
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                texts.add(scalar(parser, option));
            }
        } else {
            texts.add(scalar(parser, option));
        }
        if (settings.put(option, new Values.Given(source, texts)) != null) {
            throw refusal(parser, key + " is set twice. Keep one.");
        }
    }

    private Option option(JsonParser parser, String key) {
        List<Option> options = Stream.of(Option.values())
                .filter(option -> option != Option.CONFIG)
                .toList();
        return options.stream()
                .filter(option -> option.key().replace("-", "").equalsIgnoreCase(key.replaceAll("[-_]", "")))
                .findFirst()
                .orElseThrow(() -> refusal(
                        parser,
                        "there is no setting " + InvalidValueException.quote(key) + "."
                                + Suggestions.didYouMean(
                                        key, options.stream().map(Option::key).toList())));
    }

    private String scalar(YAMLParser parser, Option option) throws IOException {
        JsonToken token = parser.currentToken();
        if (!token.isScalarValue()
                || token == JsonToken.VALUE_NULL
                || parser.isCurrentAlias()
                || parser.getText().isEmpty()) {
            throw refusal(parser, option.key() + " needs a plain value.");
        }
        String text = parser.getText();
        // A client may start the server in any folder, so a relative path can only mean one beside the file.
        boolean relativePath = option.valueLabel().matches("DIR|FILE|HOST:GUEST") && !text.startsWith("~");
        return relativePath ? file.toAbsolutePath().resolveSibling(text).toString() : text;
    }

    private String place(JsonParser parser) {
        return file + ", line " + parser.currentTokenLocation().getLineNr();
    }

    private InvalidValueException refusal(JsonParser parser, String what) {
        return new InvalidValueException(place(parser) + ": " + what);
    }
}
