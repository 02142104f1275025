package io.agenticsandbox.internal.gateway.bridge.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpBodies;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;

/**
 * A git server behind ssh. Each HTTP request gets a connection of its own, on which the server first lists its refs.
 * That list is the answer to a GET. A POST skips it, and repeats all that the server needs to know of earlier rounds.
 */
final class SshRemote implements Remote {
    private static final int LENGTH_DIGITS = 4;
    private static final String FLUSH = "0000";

    private final SshCommand command;

    SshRemote(SshCommand command) {
        this.command = command;
    }

    @Override
    public void exchange(GitRequest request, HttpHead head, Duplex client) throws IOException, InterruptedException {
        boolean inVersion2 = head.first("Git-Protocol")
                .filter(value -> value.contains("version=2"))
                .isPresent();
        try (SshProcess ssh = new SshProcess(command.serving(request, inVersion2))) {
            Thread deadline = Upstreams.closeLater(ssh);
            byte[] firstPacket;
            try {
                firstPacket = readPacket(ssh.output());
            } catch (IOException e) {
                HttpRelay.answer(
                        client,
                        502,
                        "The host's ssh got no answer from git. Check the repository's name, or ask the user to check sshKey and knownHosts.\n"
                                + ssh.complaint());
                return;
            } finally {
                deadline.interrupt();
            }
            if (request.listsRefs()) {
                OutputStream answer = new BufferedOutputStream(startAnswer(request, client));
                String title = "# service=" + request.service().program() + "\n";
                answer.write((HexFormat.of().toHexDigits((short) (LENGTH_DIGITS + title.length())) + title + FLUSH)
                        .getBytes(US_ASCII));
                copyRefs(firstPacket, ssh.output(), answer);
                answer.close();
            } else {
                copyRefs(firstPacket, ssh.output(), OutputStream.nullOutputStream());
                InputStream body = HttpRelay.body(head, client);
                Thread.startVirtualThread(() -> upload(head, body, client, ssh));
                ssh.awaitOutput();
                // The exit code says nothing: a server of version 0 fails when a round ends without "done".
                OutputStream answer = startAnswer(request, client);
                Duplex.copy(ssh.output(), answer);
                answer.close();
            }
        }
    }

    private static OutputStream startAnswer(GitRequest request, Duplex client) throws IOException {
        HttpHead response = HttpHead.response(200, "OK")
                .add(
                        "Content-Type",
                        "application/x-" + request.service().program()
                                + (request.listsRefs() ? "-advertisement" : "-result"))
                .add("Transfer-Encoding", "chunked")
                .add("Connection", "close");
        response.write(client.output());
        return HttpBodies.writing(response, client.output());
    }

    /** Then keeps reading, to end ssh when the client has left. */
    private static void upload(HttpHead head, InputStream body, Duplex client, SshProcess ssh) {
        boolean isCompressed =
                head.first("Content-Encoding").filter("gzip"::equalsIgnoreCase).isPresent();
        try (ssh;
                InputStream plain = isCompressed ? new GZIPInputStream(body) : body) {
            ssh.feed(plain);
            client.input().transferTo(OutputStream.nullOutputStream());
        } catch (IOException clientGone) {
            // Ending ssh ends the exchange.
        }
    }

    private static void copyRefs(byte[] firstPacket, InputStream server, OutputStream target) throws IOException {
        byte[] packet = firstPacket;
        target.write(packet);
        while (!endsRefs(packet)) {
            packet = readPacket(server);
            target.write(packet);
        }
    }

    private static boolean endsRefs(byte[] packet) {
        String text = new String(packet, ISO_8859_1);
        return text.equals(FLUSH) || text.startsWith("ERR ", LENGTH_DIGITS);
    }

    /** One pkt-line, with its length. See gitprotocol-common(5). */
    private static byte[] readPacket(InputStream server) throws IOException {
        byte[] digits = server.readNBytes(LENGTH_DIGITS);
        if (digits.length < LENGTH_DIGITS
                || !IntStream.range(0, LENGTH_DIGITS).allMatch(index -> HexFormat.isHexDigit(digits[index]))) {
            throw new ProtocolException("the server does not speak git's protocol");
        }
        byte[] packet =
                Arrays.copyOf(digits, Math.max(LENGTH_DIGITS, HexFormat.fromHexDigits(new String(digits, US_ASCII))));
        new DataInputStream(server).readFully(packet, LENGTH_DIGITS, packet.length - LENGTH_DIGITS);
        return packet;
    }
}
