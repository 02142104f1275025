package io.agenticsandbox.internal.runtime.firecracker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.runtime.vm.Sockets;
import io.agenticsandbox.internal.runtime.vm.VmmProcess;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channels;
import java.nio.file.Path;
import java.time.Duration;
import jnr.unixsocket.UnixSocketAddress;
import jnr.unixsocket.UnixSocketChannel;

/** A client of one Firecracker's API socket. jnr blocks natively, so all of it runs on platform threads. */
record Api(VmmProcess monitor, Duration deadline) {
    static final String SOCKET = "api";

    private static final int MAX_ANSWER_LENGTH = 1 << 16;

    void send(ApiRequest... requests) throws IOException, InterruptedException {
        try (UnixSocketChannel channel = monitor.connect(SOCKET, deadline, this::dial)) {
            for (ApiRequest request : requests) {
                Sockets.within(
                        deadline,
                        "Firecracker's " + request.method() + " " + request.path(),
                        () -> exchange(channel, request));
            }
        }
    }

    private UnixSocketChannel dial(Path socket) throws IOException, InterruptedException {
        return Sockets.within(
                deadline, "connecting", () -> UnixSocketChannel.open(new UnixSocketAddress(socket.toFile())));
    }

    /** Never reads to the end of the stream: the connection stays open, and a 204 has no Content-Length. */
    private static boolean exchange(ByteChannel channel, ApiRequest request) throws IOException {
        String body = request.body().toString();
        String head = request.method() + " " + request.path()
                + " HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: " + body.getBytes(UTF_8).length
                + "\r\n\r\n";
        for (ByteBuffer bytes = ByteBuffer.wrap((head + body).getBytes(UTF_8)); bytes.hasRemaining(); ) {
            channel.write(bytes);
        }
        InputStream input = new BufferedInputStream(Channels.newInputStream(channel));
        String status = Sockets.readLine(input);
        int length = 0;
        for (String header = Sockets.readLine(input); !header.isEmpty(); header = Sockets.readLine(input)) {
            if (header.matches("(?i)content-length: *\\d{1,9}")) {
                length = Integer.parseInt(header.replaceAll("\\D", ""));
            }
        }
        String answer = new String(input.readNBytes(Math.min(length, MAX_ANSWER_LENGTH)), UTF_8);
        if (!status.matches("HTTP/1\\.[01] 2.*")) {
            throw new IOException(fault(answer));
        }
        return true;
    }

    /** Errors of the HTTP layer are not always valid JSON. */
    private static String fault(String answer) {
        try {
            return JsonObject.of(Json.parse(answer)).string("fault_message").orElse(answer);
        } catch (IOException notJson) {
            return answer;
        }
    }
}
