package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.List;

/** What is accepted is passed on as exactly one message that means the same, so nothing can be smuggled in it. */
class HttpFuzzTest extends FuzzTarget {
    private static final String STRICT_LINE = "[^\\x00-\\x08\\x0a-\\x1f\\x7f]+";

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test\r\n\r\n",
                "POST http://a.test/x HTTP/1.0\nContent-Length: 3\n\nabcGET / HTTP/1.1\r\n\r\n",
                "PUT / HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n3;x=y\r\nabc\r\n0\r\nA: b\r\n\r\n",
                "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n0\r\n\r\n",
                "PUT / HTTP/1.1\r\nContent-Length: 1\r\ncontent-length: 2\r\n\r\nab",
                "GET / HTTP/1.1\r\nA: b\rHost: c\r\n\r\n",
                "GET / HTTP/1.1\r\nHost: a\r\nhost: b\r\n\r\n",
                "HTTP/1.1 200 OK\r\nA: b\r\n\r\nto the end");
    }

    @Override
    protected void check(byte[] input) throws IOException {
        boolean isResponse = new String(input, ISO_8859_1).startsWith("HTTP/");
        HttpHead head;
        byte[] body;
        try {
            InputStream wire = new ByteArrayInputStream(input);
            head = read(wire, isResponse);
            body = HttpBodies.reading(head, wire).readAllBytes();
        } catch (ProtocolException | EOFException refused) {
            return;
        }
        ByteArrayOutputStream passedOn = new ByteArrayOutputStream();
        head.write(passedOn);
        List<String> lines = List.of(passedOn.toString(ISO_8859_1).split("\r\n"));
        assertThat(lines).hasSize(1 + head.headers().size()).allMatch(line -> line.matches(STRICT_LINE));
        assertThat(lines.stream().filter(line -> line.matches("(?is)(content-length|transfer-encoding)\\s*:.*")))
                .hasSizeLessThan(2);
        assertThat(isResponse || head.all("host").size() < 2).isTrue();
        head.first("Content-Length").ifPresent(length -> assertThat(body).hasSize(Integer.parseInt(length)));
        try (OutputStream output = HttpBodies.writing(head, passedOn)) {
            output.write(body);
        }

        InputStream wire = new ByteArrayInputStream(passedOn.toByteArray());
        HttpHead again = read(wire, isResponse);
        assertThat(List.of(again.method(), again.target(), again.status(), again.headers()))
                .isEqualTo(List.of(head.method(), head.target(), head.status(), head.headers()));
        assertThat(HttpBodies.reading(again, wire).readAllBytes()).isEqualTo(body);
        assertThat(wire.read()).isEqualTo(-1);
    }

    private static HttpHead read(InputStream wire, boolean isResponse) throws IOException {
        return isResponse ? HttpHead.readResponse(wire) : HttpHead.readRequest(wire);
    }
}
