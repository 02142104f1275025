package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Connect;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Info;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Signal;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Reads the operations of either side. What is malformed or too large is a Violation. */
final class OperationReader {
    private static final Pattern BLANKS = Pattern.compile("[ \\t]+");
    private static final Pattern NUMBER = Pattern.compile("\\d{1,18}");

    private final InputStream input;
    private final int maxLineLength;
    private final int maxMessageBytes;

    OperationReader(InputStream input, int maxLineLength, int maxMessageBytes) {
        this.input = input;
        this.maxLineLength = maxLineLength;
        this.maxMessageBytes = maxMessageBytes;
    }

    /** Throws EOFException at the end of the stream. */
    Operation read() throws IOException {
        String[] parts = BLANKS.split(readLine(), 2);
        String rest = parts.length > 1 ? parts[1] : "";
        return switch (parts[0].toUpperCase(Locale.ROOT)) {
            case "INFO" -> new Info(object(rest));
            case "CONNECT" -> new Connect(object(rest));
            case "PUB" -> publish(words(rest, 2, 3), 1);
            case "HPUB" -> publish(words(rest, 3, 4), 2);
            case "MSG" -> deliver(words(rest, 3, 4), 1);
            case "HMSG" -> deliver(words(rest, 4, 5), 2);
            case "SUB" -> subscribe(words(rest, 2, 3));
            case "UNSUB" -> unsubscribe(words(rest, 1, 2));
            case "-ERR" -> new Failure(rest.replaceAll("^'|'$", ""));
            case "PING" -> signal(Signal.PING, rest);
            case "PONG" -> signal(Signal.PONG, rest);
            case "+OK" -> signal(Signal.OK, rest);
            default ->
                throw new Violation(
                        "Unknown Protocol Operation", "this port speaks the NATS client protocol, without TLS");
        };
    }

    private Publish publish(List<String> words, int sizeCount) throws IOException {
        int names = words.size() - sizeCount;
        return new Publish(
                words.get(0), names == 2 ? words.get(1) : "", readContent(words.subList(names, words.size())));
    }

    private Deliver deliver(List<String> words, int sizeCount) throws IOException {
        int names = words.size() - sizeCount;
        return new Deliver(
                words.get(0),
                words.get(1),
                names == 3 ? words.get(2) : "",
                readContent(words.subList(names, words.size())));
    }

    private static Subscribe subscribe(List<String> words) {
        return new Subscribe(words.getFirst(), words.size() == 3 ? words.get(1) : "", words.getLast());
    }

    private static Unsubscribe unsubscribe(List<String> words) throws Violation {
        return new Unsubscribe(words.getFirst(), words.size() == 2 ? number(words.getLast()) : 0);
    }

    private static Signal signal(Signal signal, String rest) throws Violation {
        if (!rest.isEmpty()) {
            throw Violation.malformed(signal + " takes no arguments");
        }
        return signal;
    }

    /** The sizes are the total, or the headers' and the total. */
    private Content readContent(List<String> sizes) throws IOException {
        long total = number(sizes.getLast());
        long headers = sizes.size() == 2 ? number(sizes.getFirst()) : 0;
        if (total > maxMessageBytes) {
            throw new Violation("Maximum Payload Violation", "a message may have " + maxMessageBytes + " bytes");
        }
        if (headers > total) {
            throw Violation.malformed("the total size includes the headers");
        }
        Content content = new Content(readBytes((int) headers), readBytes((int) (total - headers)));
        if (readByte() != '\r' || readByte() != '\n') {
            throw Violation.malformed("CR LF must follow a payload of the stated size");
        }
        return content;
    }

    private String readLine() throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = readByte(); next != '\r'; next = readByte()) {
            if ((next < ' ' && next != '\t') || next == 0x7f) {
                throw Violation.malformed("a line holds no control characters, and ends in CR LF");
            }
            if (line.append((char) next).length() > maxLineLength) {
                throw new Violation("Maximum Control Line Exceeded", "a line may have " + maxLineLength + " bytes");
            }
        }
        if (readByte() != '\n') {
            throw Violation.malformed("a line ends in CR LF");
        }
        return line.toString();
    }

    private int readByte() throws IOException {
        int next = input.read();
        if (next < 0) {
            throw new EOFException("the connection ended");
        }
        return next;
    }

    private byte[] readBytes(int count) throws IOException {
        // This allocates as the bytes arrive, so a size that is only claimed costs nothing.
        byte[] bytes = input.readNBytes(count);
        if (bytes.length < count) {
            throw new EOFException("the connection ended within a message");
        }
        return bytes;
    }

    private static List<String> words(String text, int fewest, int most) throws Violation {
        List<String> words =
                BLANKS.splitAsStream(text).filter(word -> !word.isEmpty()).toList();
        if (words.size() < fewest || words.size() > most) {
            throw Violation.malformed(
                    "the operation takes " + fewest + " or " + most + " arguments, and a subject has no spaces");
        }
        return words;
    }

    private static long number(String word) throws Violation {
        if (!NUMBER.matcher(word).matches()) {
            throw Violation.malformed("a size or count is a plain decimal number");
        }
        return Long.parseLong(word);
    }

    private static JsonObject object(String text) throws Violation {
        try {
            if (Json.parse(new String(text.getBytes(ISO_8859_1), UTF_8)) instanceof Map<?, ?> members) {
                return JsonObject.of(members);
            }
        } catch (IOException notJson) {
            // The parser's message would quote the text.
        }
        throw Violation.malformed("INFO and CONNECT take one JSON object");
    }
}
