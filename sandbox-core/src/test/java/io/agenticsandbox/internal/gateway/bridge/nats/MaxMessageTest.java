package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a guest is told of max_payload, in front of a stand-in that signs clients in as nats-server does. */
class MaxMessageTest {
    private static final String CONNECT = "CONNECT {\"verbose\":false}\r\n";

    private final ServerSocket listener;
    private final NatsBridge bridge;
    private volatile long serverLimit;
    private volatile long accountLimit;

    MaxMessageTest() throws IOException {
        listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        bridge = new NatsBridge(
                List.of(Integration.of(
                        Integration.Type.NATS, URI.create("nats://127.0.0.1:" + listener.getLocalPort()))),
                new Upstreams(Network.defaults(), new Trust(List.of())));
        Thread.startVirtualThread(this::serve);
    }

    @AfterEach
    void stop() throws IOException {
        listener.close();
    }

    @ParameterizedTest
    @CsvSource({"4096, 4096, 4096", "1048576, 2048, 2048", "8388608, 8388608, 1048576", "-1, -1, 1048576"})
    void theFirstGuestIsToldTheSmallestLimitAndHeldToIt(long server, long account, int told) throws Exception {
        limit(server, account);

        assertThat(converse(CONNECT + "PUB a " + (told + 1) + "\r\n"))
                .endsWith("\"max_payload\":" + told + "}\r\n-ERR 'Maximum Payload Violation'\r\n");
    }

    @Test
    void aChangeIsLearntAtTheNextSignIn() throws Exception {
        limit(4096, 4096);
        converse(CONNECT);
        limit(8192, 8192);
        converse(CONNECT);

        assertThat(converse(CONNECT)).endsWith("\"max_payload\":8192}\r\n");
    }

    private void limit(long server, long account) {
        serverLimit = server;
        accountLimit = account;
    }

    private String converse(String sent) throws IOException {
        Guest guest = new Guest(new ByteArrayInputStream(sent.getBytes(UTF_8)), new ByteArrayOutputStream());
        bridge.serve(guest, guest);
        return guest.output().toString(UTF_8);
    }

    private void serve() {
        while (!listener.isClosed()) {
            try (Socket client = listener.accept()) {
                BufferedReader lines = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
                client.getOutputStream().write(info(serverLimit).getBytes(UTF_8));
                String afterPong = accountLimit == serverLimit ? "" : info(accountLimit);
                for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                    if (line.equals("PING")) {
                        client.getOutputStream().write(("PONG\r\n" + afterPong).getBytes(UTF_8));
                        afterPong = "";
                    }
                }
            } catch (IOException ended) {
                // The client has left, or the test is over.
            }
        }
    }

    private static String info(long limit) {
        return "INFO {\"max_payload\":" + limit + "}\r\n";
    }

    private record Guest(InputStream input, ByteArrayOutputStream output) implements Duplex, BridgeClient {
        @Override
        public String sandboxId() {
            return "guest";
        }

        @Override
        public String familyId() {
            return "family";
        }

        @Override
        public void allowed(String kind, String target) {}

        @Override
        public void refused(String kind, String target, String notice) {}

        @Override
        public void endOutput() {}

        @Override
        public void close() {}
    }
}
