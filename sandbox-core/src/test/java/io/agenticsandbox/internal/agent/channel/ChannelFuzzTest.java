package io.agenticsandbox.internal.agent.channel;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import io.agenticsandbox.testing.MemoryPipe;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Whatever an agent sends, each exchange gets its own frames up to the first breach, and the channel ends. */
class ChannelFuzzTest extends FuzzTarget {
    private static final int WINDOW = 300;
    private static final int UPLOAD = 100;
    private static final List<Integer> STREAMS = List.of(1, 2);

    @Override
    protected List<String> keptInputs() {
        return List.of(
                hex("00000001 00000001 03 61  00000001 00000002 04 62  00000002 00000001 08 7b7d"),
                hex("00000000 00000001 08  00000000 00000001 03  00000000 00000002 03"),
                hex("00000004 00000001 06 00000064  00000000 00000002 03  00000004 00000001 06 00000001"),
                hex("00000004 00000001 06 ffffffff  00000000 00000002 08"),
                hex("00000000 00000002 03".repeat(6)),
                hex("7fffffff 00000001 03"));
    }

    @Override
    protected void check(byte[] input) throws Exception {
        MemoryPipe fromAgent = new MemoryPipe();
        CountDownLatch ended = new CountDownLatch(1);
        new Frame(0, Frame.Type.HELLO, Frame.EMPTY).write(fromAgent);
        Connection connection = new Connection(fromAgent.input(), OutputStream.nullOutputStream(), ended::countDown);
        try (Channel channel = Channel.open(connection, Frame.EMPTY, Duration.ofMinutes(1))) {
            Map<Integer, Exchange> exchanges = new HashMap<>();
            for (int stream : STREAMS) {
                exchanges.put(stream, channel.begin(Frame.EMPTY, true, WINDOW));
                exchanges.get(stream).write(new byte[UPLOAD], 0, UPLOAD, Duration.ZERO);
            }
            fromAgent.write(input);
            fromAgent.close();
            assertThat(ended.await(1, TimeUnit.MINUTES)).isTrue();
            for (int stream : STREAMS) {
                assertThat(drain(exchanges.get(stream))).isEqualTo(expected(ByteBuffer.wrap(input), stream));
            }
        }
    }

    private static List<String> drain(Exchange exchange) throws InterruptedException {
        List<String> frames = new ArrayList<>();
        try {
            while (true) {
                Frame frame = exchange.next(System.nanoTime()).orElseThrow();
                frames.add(frame.type() + Arrays.toString(frame.payload()));
            }
        } catch (ChannelClosedException drained) {
            return frames;
        }
    }

    /** The protocol once more, without the product's code. */
    private static List<String> expected(ByteBuffer wire, int wanted) {
        Map<Integer, String> delivered = Map.of(3, "DATA", 4, "ERROR_DATA", 8, "EXIT");
        List<String> frames = new ArrayList<>();
        Set<Integer> open = new HashSet<>(STREAMS);
        long[] received = new long[3];
        long[] granted = new long[3];
        while (wire.remaining() >= 9) {
            int length = wire.getInt();
            int stream = wire.getInt();
            int type = wire.get();
            if (length < 0 || length > wire.remaining() || !open.contains(stream)) {
                break;
            }
            byte[] payload = new byte[length];
            wire.get(payload);
            if (stream == wanted && delivered.containsKey(type)) {
                frames.add(delivered.get(type) + Arrays.toString(payload));
            }
            if (type == 3 || type == 4) {
                received[stream] += length + 64L;
            } else if (type == 8) {
                open.remove(stream);
            } else if (type == 6 && length == 4 && ByteBuffer.wrap(payload).getInt() > 0) {
                granted[stream] += ByteBuffer.wrap(payload).getInt();
            } else {
                break;
            }
            if (received[stream] > WINDOW || granted[stream] > UPLOAD) {
                break;
            }
        }
        return frames;
    }
}
