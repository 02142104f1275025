package io.agenticsandbox.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.apache.commons.io.input.BoundedInputStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The latest entries of one sandbox's or one build's log, as lines of JSON in a current and an older file. */
public final class RollingLog {
    private static final Logger LOG = LoggerFactory.getLogger(RollingLog.class);
    private static final long MAX_FILE_BYTES = 4 << 20;

    private final Path file;
    private final Path older;
    private final ReentrantLock lock = new ReentrantLock();
    private final List<QueuedFeed> followers = new ArrayList<>();
    private boolean finished;

    public RollingLog(Path file) {
        this.file = file;
        this.older = Path.of(file + ".1");
    }

    public void add(Event event) {
        lock.lock();
        try {
            if (!finished) {
                followers.removeIf(feed -> !feed.offer(event));
                if (file.toFile().length() > MAX_FILE_BYTES) {
                    Files.move(file, older, StandardCopyOption.REPLACE_EXISTING);
                }
                // The line break comes first, so that a line truncated by a crash does not corrupt the next line.
                try (OutputStream end = new FileOutputStream(file.toFile(), true)) {
                    end.write(("\n" + Json.text(event.asJson())).getBytes(UTF_8));
                }
            }
        } catch (IOException e) {
            LOG.warn("A log cannot be written: {}", e.toString());
        } finally {
            lock.unlock();
        }
    }

    public Feed read(Instant since, boolean follow) {
        lock.lock();
        try {
            QueuedFeed feed = new QueuedFeed(Stream.concat(linesOf(older), linesOf(file))
                    .map(RollingLog::parse)
                    .filter(Optional::isPresent)
                    .map(Optional::orElseThrow)
                    .filter(event -> !event.time().isBefore(since)));
            if (!follow || finished) {
                return feed.finish();
            }
            followers.removeIf(QueuedFeed::hasEnded);
            followers.add(feed);
            return feed;
        } finally {
            lock.unlock();
        }
    }

    /** Ignores later entries, and ends its followers' feeds. */
    public void finish() {
        lock.lock();
        try {
            finished = true;
            followers.forEach(QueuedFeed::finish);
        } finally {
            lock.unlock();
        }
    }

    public void delete() {
        finish();
        file.toFile().delete();
        older.toFile().delete();
    }

    /** Reads the file only up to its present size, because later entries come through the queue. */
    private static Stream<String> linesOf(Path file) {
        try {
            InputStream content = BoundedInputStream.builder()
                    .setInputStream(new FileInputStream(file.toFile()))
                    .setMaxCount(Files.size(file))
                    .get();
            return new BufferedReader(new InputStreamReader(content, UTF_8))
                    .lines()
                    .onClose(() -> Duplex.closeQuietly(content));
        } catch (IOException absent) {
            return Stream.empty();
        }
    }

    private static Optional<Event> parse(String line) {
        try {
            JsonObject entry = JsonObject.of(Json.parse(line));
            Map<String, Object> details = new LinkedHashMap<>(entry.asMap());
            List.of("id", "time", "type", "tenant", "sandbox").forEach(details::remove);
            return Optional.of(new Event(
                    entry.integer("id").orElse(0L),
                    Instant.parse(entry.text("time")),
                    entry.text("type"),
                    entry.text("tenant"),
                    entry.string("sandbox"),
                    details));
        } catch (IOException | DateTimeException cutShort) {
            return Optional.empty();
        }
    }
}
