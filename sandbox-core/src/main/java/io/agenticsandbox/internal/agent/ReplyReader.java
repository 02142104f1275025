package io.agenticsandbox.internal.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import io.agenticsandbox.internal.os.JsonRecords;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Binds the bytes of an exit frame to a record. */
final class ReplyReader {
    private static final Map<Class<?>, ObjectReader> READERS = new ConcurrentHashMap<>();

    private ReplyReader() {}

    /** Empty if the bytes are not JSON, or do not fit the record. */
    static <T extends Reply> Optional<T> read(Class<T> type, byte[] json) {
        try {
            return Optional.ofNullable(type.cast(
                    READERS.computeIfAbsent(type, ReplyReader::readerFor).readValue(json)));
        } catch (IOException malformed) {
            return Optional.empty();
        }
    }

    /** Loads Jackson's data binding and every reader, starting with the one that most first calls need. */
    static void warmUp() {
        String run = "{\"stdout\":{\"head\":\"\",\"size\":0},\"exit_code\":0,\"duration_us\":1,\"limits_hit\":[]}";
        readSample(Reply.Run.class, run);
        for (Class<?> type : Reply.class.getPermittedSubclasses()) {
            readSample(type.asSubclass(Reply.class), "{}");
        }
    }

    private static void readSample(Class<? extends Reply> type, String json) {
        if (read(type, json.getBytes(UTF_8)).isEmpty()) {
            throw new IllegalStateException(type.getSimpleName() + " cannot be read from " + json);
        }
    }

    private static ObjectReader readerFor(Class<?> type) {
        return JsonRecords.MAPPER.readerFor(type).with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
    }
}
