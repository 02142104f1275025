package io.agenticsandbox.server.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.server.testing.FakeSandboxes;
import io.agenticsandbox.server.testing.InProcessServer;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(20)
class UploadBodyTest {
    private static final String PATH = "/api/v1/sandboxes/" + FakeSandboxes.ID + "/files?path=a";

    @RegisterExtension
    final InProcessServer server = new InProcessServer();

    @Test
    void aLateReaderDoesNotTakeTheNextRequestsBody() throws Exception {
        server.fake.gives("Sandbox.upload", new WrittenFile("a", 0));
        server.send("PUT", PATH, "first");
        InputStream earlier =
                (InputStream) server.fake.callsOf("Sandbox.upload").getFirst().get(1);
        AtomicReference<Throwable> lateRead = new AtomicReference<>();
        server.fake.on("Sandbox.upload", arguments -> {
            lateRead.set(catchThrowable(earlier::readAllBytes));
            return new WrittenFile("a", ((InputStream) arguments.get(1)).readAllBytes().length);
        });

        assertThat(server.send("PUT", PATH, "second").body()).contains("\"size\":6");
        assertThat(lateRead.get()).isInstanceOf(IOException.class);
    }

    @Test
    void aReadThatWaitsForTheClientEndsWithTheRequest() throws Exception {
        CountDownLatch ended = new CountDownLatch(1);
        server.fake.on("Sandbox.upload", arguments -> {
            Thread reader = Thread.startVirtualThread(new FutureTask<>(() -> {
                try {
                    return ((InputStream) arguments.get(1)).read();
                } finally {
                    ended.countDown();
                }
            }));
            while (reader.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
            return new WrittenFile("a", 0);
        });
        try (Socket socket = server.sendRaw("PUT " + PATH + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
                + InProcessServer.TOKEN + "\r\nContent-Length: 9\r\n\r\n")) {
            assertThat(new String(socket.getInputStream().readNBytes(12), StandardCharsets.UTF_8))
                    .isEqualTo("HTTP/1.1 200");
            ended.await();
        }
    }

    @Test
    void aBodyThatIsShorterThanDeclaredFails() throws IOException {
        assertThatThrownBy(new UploadBody(new ByteArrayInputStream(new byte[4]), 5)::readAllBytes)
                .isInstanceOf(EOFException.class);
        assertThat(new UploadBody(new ByteArrayInputStream(new byte[4]), -1).readAllBytes())
                .hasSize(4);
    }
}
