package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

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
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes operations in one spelling, each whole, from any thread. */
final class OperationWriter {
    private static final byte[] LINE_END = {'\r', '\n'};

    // A monitor would pin the carrier of a virtual thread whose peer does not read.
    private final ReentrantLock lock = new ReentrantLock();
    private final OutputStream output;

    OperationWriter(OutputStream output) {
        this.output = new BufferedOutputStream(output);
    }

    void write(Operation operation) throws IOException {
        lock.lock();
        try {
            switch (operation) {
                case Info info -> line("INFO", json(info.fields()));
                case Connect connect -> line("CONNECT", json(connect.fields()));
                case Publish publish -> message("PUB", publish.subject(), "", publish.replyTo(), publish.content());
                case Deliver deliver ->
                    message("MSG", deliver.subject(), deliver.subscription(), deliver.replyTo(), deliver.content());
                case Subscribe subscribe ->
                    line("SUB", subscribe.subject(), subscribe.queue(), subscribe.subscription());
                case Unsubscribe end ->
                    line(
                            "UNSUB",
                            end.subscription(),
                            end.afterMessages() == 0 ? "" : Long.toString(end.afterMessages()));
                case Failure failure -> line("-ERR", "'" + failure.reason() + "'");
                case Signal signal -> line(signal == Signal.OK ? "+OK" : signal.name());
            }
            output.flush();
        } finally {
            lock.unlock();
        }
    }

    private void message(String verb, String subject, String subscription, String replyTo, Content content)
            throws IOException {
        String total = Integer.toString(content.headers().length + content.payload().length);
        if (content.hasHeaders()) {
            line("H" + verb, subject, subscription, replyTo, Integer.toString(content.headers().length), total);
        } else {
            line(verb, subject, subscription, replyTo, total);
        }
        output.write(content.headers());
        output.write(content.payload());
        output.write(LINE_END);
    }

    private void line(String... words) throws IOException {
        output.write(Stream.of(words)
                .filter(word -> !word.isEmpty())
                .collect(Collectors.joining(" "))
                .getBytes(ISO_8859_1));
        output.write(LINE_END);
    }

    private static String json(JsonObject fields) {
        return new String(Json.bytes(fields), ISO_8859_1);
    }
}
