package io.agenticsandbox.internal.agent;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.schema.JsonObject;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * The requests of the agent's file_operations.py and watchers.py.
 *
 * @param rights the JSON members that select the user a request runs as
 */
public record FileOperations(Agent agent, JsonObject rights) {
    private static final Duration MAX_TIME = Duration.ofMinutes(10);
    private static final int MAX_LISTING_BYTES = 16 << 20;
    private static final int MAX_ANSWERS = 5;

    public SandboxFiles.Info call(String action, String path, JsonObject more) throws InterruptedException {
        return infoOf(agent.call(request(action, path).putAll(more), MAX_TIME, null, Agent.Receiver.NONE));
    }

    public SandboxFiles.Info move(String path, String target) throws InterruptedException {
        return call("move", path, new JsonObject().put("to", GuestFiles.checked(target)));
    }

    public List<SandboxFiles.Info> list(String path, int depth) throws InterruptedException {
        List<SandboxFiles.Info> entries = new ArrayList<>();
        AtomicLong received = new AtomicLong();
        agent.call(request("list_folder", path).put("depth", depth), MAX_TIME, null, frame -> {
            if (received.addAndGet(frame.payload().length) > MAX_LISTING_BYTES) {
                throw new SandboxException(
                        ErrorCode.TOO_LARGE, "The folder has too many entries for one list. Pass a smaller depth.");
            }
            entries.add(infoOf(agent.parse(frame.payload())));
        });
        return entries;
    }

    public void read(String path, OutputStream target) throws InterruptedException {
        agent.call(request("read", path), MAX_TIME, null, frame -> target.write(frame.payload()));
    }

    public SandboxFiles.Info write(String path, InputStream content, long size, Map<String, String> attributes)
            throws InterruptedException {
        return infoOf(agent.call(
                request("write", path).put("size", size).put("attributes", attributes),
                MAX_TIME,
                content,
                Agent.Receiver.NONE));
    }

    public String watch(String path, boolean recursive) throws InterruptedException {
        return Clip.of(agent.call(Agent.request("start_watcher")
                                .putAll(rights)
                                .put("path", GuestFiles.checked(path))
                                .put("recursive", recursive))
                        .text("watcher"))
                .within(100);
    }

    public List<SandboxFiles.Change> changes(String watcher, Duration timeout) throws InterruptedException {
        List<SandboxFiles.Change> changes = new ArrayList<>();
        JsonObject request =
                Agent.request("read_watcher").put("watcher", watcher).put("timeout", timeout.toMillis() / 1e3);
        for (int count = 0; count < MAX_ANSWERS; count++) {
            JsonObject answer = agent.call(request, timeout, null, Agent.Receiver.NONE);
            for (JsonObject event : answer.objects("events")) {
                changes.add(new SandboxFiles.Change(
                        named(SandboxFiles.ChangeType.values(), event.text("type")),
                        event.text("path"),
                        Optional.of(event).filter(one -> one.has("file")).map(one -> infoOf(one.object("file")))));
            }
            if (!answer.flag("has_more")) {
                break;
            }
        }
        return changes;
    }

    public void unwatch(String watcher) throws InterruptedException {
        agent.call(Agent.request("stop_watcher").put("watcher", watcher));
    }

    private JsonObject request(String action, String path) {
        return Agent.request("use_file").putAll(rights).put("action", action).put("path", GuestFiles.checked(path));
    }

    private static SandboxFiles.Info infoOf(JsonObject json) {
        return new SandboxFiles.Info(
                json.text("path"),
                named(SandboxFiles.Type.values(), json.text("type")),
                json.integer("size").orElse(0L),
                json.integer("mode").orElse(0L).intValue() & 07777,
                json.text("owner"),
                json.text("group"),
                Instant.EPOCH.plusNanos(json.integer("time").orElse(0L)),
                json.string("target"),
                json.stringMap("attributes"));
    }

    /** Returns the constant with this name, or the last constant if the agent sent an unknown name. */
    private static <T extends Enum<T>> T named(T[] values, String name) {
        return Stream.of(values)
                .filter(value -> value.name().equalsIgnoreCase(name))
                .findFirst()
                .orElse(values[values.length - 1]);
    }
}
