package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The first line and the headers of an HTTP/1 request or response. It refuses what two parsers could read in two ways,
 * with a ProtocolException, and is always written out anew.
 */
public final class HttpHead {
    private static final int MAX_BYTES = 64 << 10;
    private static final Pattern TOKEN = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Pattern VALUE = Pattern.compile("[\\t\\x20-\\x7e\\x80-\\xff]*");
    private static final Pattern REQUEST_LINE =
            Pattern.compile("([A-Z-]{1,20}) ([\\x21-\\x7e\\x80-\\xff]+) HTTP/1\\.([01])");
    private static final Pattern STATUS_LINE =
            Pattern.compile("HTTP/1\\.[01] ([1-5]\\d\\d)( [\\t\\x20-\\x7e\\x80-\\xff]*)?");

    /** One header. */
    public record Header(String name, String value) {
        public Header {
            if (!TOKEN.matcher(name).matches() || !VALUE.matcher(value).matches()) {
                throw new IllegalArgumentException("a header holds a character that HTTP forbids");
            }
        }

        public boolean is(String wanted) {
            return name.equalsIgnoreCase(wanted);
        }
    }

    private final List<Header> headers = new ArrayList<>();
    private final String method;
    private final int status;
    private String target;
    private boolean takesChunks = true;

    /** For a response, the target is its reason phrase. */
    private HttpHead(String method, String target, int status) {
        this.method = method;
        this.target = target;
        this.status = status;
    }

    public static HttpHead request(String method, String target) {
        return new HttpHead(method, target, 0);
    }

    public static HttpHead response(int status, String reason) {
        return new HttpHead("", reason, status);
    }

    public static HttpHead readRequest(InputStream input) throws IOException {
        Matcher line = REQUEST_LINE.matcher(readLine(input, MAX_BYTES));
        if (!line.matches()) {
            throw new ProtocolException("this is no HTTP/1 request");
        }
        HttpHead head = request(line.group(1), line.group(2)).readHeaders(input);
        head.takesChunks = line.group(3).equals("1");
        if (head.all("Host").size() > 1) {
            throw new ProtocolException("there are two Host headers");
        }
        return head;
    }

    public static HttpHead readResponse(InputStream input) throws IOException {
        Matcher line = STATUS_LINE.matcher(readLine(input, MAX_BYTES));
        if (!line.matches()) {
            throw new ProtocolException("the answer is not HTTP/1");
        }
        return response(
                        Integer.parseInt(line.group(1)),
                        requireNonNullElse(line.group(2), "").strip())
                .readHeaders(input);
    }

    /** A line without its end, as ISO 8859-1. */
    public static String readLine(InputStream input, int longest) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0) {
                throw new EOFException("the connection ended early");
            }
            if (line.append((char) next).length() > longest) {
                throw new ProtocolException("a line is too long");
            }
        }
        return line.substring(0, line.length() - (line.toString().endsWith("\r") ? 1 : 0));
    }

    public String method() {
        return method;
    }

    public String target() {
        return target;
    }

    public int status() {
        return status;
    }

    /** False for a request in HTTP/1.0. */
    public boolean takesChunks() {
        return takesChunks;
    }

    /** The live list. */
    public List<Header> headers() {
        return headers;
    }

    public List<String> all(String name) {
        return headers.stream()
                .filter(header -> header.is(name))
                .map(Header::value)
                .toList();
    }

    public Optional<String> first(String name) {
        return all(name).stream().findFirst();
    }

    public HttpHead retarget(String other) {
        target = other;
        return this;
    }

    public HttpHead add(String name, String value) {
        headers.add(new Header(name, value));
        return this;
    }

    public HttpHead set(String name, String value) {
        return remove(name).add(name, value);
    }

    public HttpHead remove(String... names) {
        headers.removeIf(header -> Stream.of(names).anyMatch(header::is));
        return this;
    }

    public void write(OutputStream output) throws IOException {
        StringBuilder text = new StringBuilder(
                status == 0 ? method + " " + target + " HTTP/1.1" : "HTTP/1.1 " + status + " " + target);
        headers.forEach(
                header -> text.append("\r\n").append(header.name()).append(": ").append(header.value()));
        output.write(text.append("\r\n\r\n").toString().getBytes(ISO_8859_1));
    }

    private HttpHead readHeaders(InputStream input) throws IOException {
        int left = MAX_BYTES;
        for (String line = readLine(input, left); !line.isEmpty(); line = readLine(input, left)) {
            left -= line.length() + 2;
            int colon = line.indexOf(':');
            try {
                add(
                        line.substring(0, Math.max(0, colon)),
                        line.substring(colon + 1).strip());
            } catch (IllegalArgumentException e) {
                throw new ProtocolException(e.getMessage());
            }
        }
        List<String> lengths = all("Content-Length");
        List<String> codings = all("Transfer-Encoding");
        if (lengths.size() + codings.size() > 1
                || !lengths.stream().allMatch(length -> length.matches("\\d{1,18}"))
                || !codings.stream().allMatch("chunked"::equalsIgnoreCase)) {
            throw new ProtocolException("the body's length is ambiguous");
        }
        return this;
    }
}
