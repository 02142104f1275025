package io.agenticsandbox.internal.gateway.bridge.nats;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;

/** Each operation that is accepted is passed on as exactly one, which means the same and is within the limit. */
class OperationReaderFuzzTest extends FuzzTarget {
    private static final int MAX_MESSAGE_BYTES = 64;

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "CONNECT {\"verbose\":false,\"name\":\"a\\r\\nPING\",\"n\":1.5e3}\r\nping\r\n+OK\r\n",
                "PUB a.b reply 6\r\nPING\r\n\r\nHPUB a 12 14\r\nNATS/1.0\r\n\r\nhi\r\n",
                "SUB a.* queue 1\r\nUNSUB 1 5\r\nMSG a 1 2\r\nhi\r\nHMSG a 1 r 0 1\r\nx\r\n",
                "-ERR 'Stale Connection'\r\nPUB a 65\r\n",
                "INFO {\"a\":1e99999999999}\r\n");
    }

    @Override
    protected void check(byte[] input) throws IOException {
        OperationReader reader = new OperationReader(new ByteArrayInputStream(input), 256, MAX_MESSAGE_BYTES);
        while (true) {
            Operation operation;
            try {
                operation = reader.read();
            } catch (Violation | EOFException refused) {
                return;
            }
            ByteArrayOutputStream passedOn = new ByteArrayOutputStream();
            new OperationWriter(passedOn).write(operation);
            InputStream wire = new ByteArrayInputStream(passedOn.toByteArray());
            assertThat(meaning(new OperationReader(wire, 4096, MAX_MESSAGE_BYTES).read()))
                    .isEqualTo(meaning(operation));
            assertThat(wire.read()).isEqualTo(-1);
        }
    }

    private static Object meaning(Operation operation) {
        return switch (operation) {
            case Operation.Publish sent -> List.of(sent.subject(), sent.replyTo(), meaning(sent.content()));
            case Operation.Deliver sent ->
                List.of(sent.subject(), sent.subscription(), sent.replyTo(), meaning(sent.content()));
            case Operation.Info info -> List.of("INFO", info.fields().names());
            case Operation.Connect connect ->
                List.of("CONNECT", connect.fields().names());
            default -> operation;
        };
    }

    private static String meaning(Content content) {
        assertThat(content.headers().length + content.payload().length).isLessThanOrEqualTo(MAX_MESSAGE_BYTES);
        return Arrays.toString(content.headers()) + Arrays.toString(content.payload());
    }
}
