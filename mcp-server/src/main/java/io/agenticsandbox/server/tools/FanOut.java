package io.agenticsandbox.server.tools;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Fork;
import io.agenticsandbox.Picture;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs tasks in the children of one fork, with limited concurrency. A failed task does not affect the others, but a
 * failure to create a child fails all tasks.
 */
final class FanOut {
    /** The maximum output kept for the file of untruncated results. */
    private static final int KEPT_BYTES = 32 << 20;

    /** A task's result fields as a single call would return them, and the same fields with untruncated output. */
    record Outcome(JsonObject fields, JsonObject uncut, List<Picture> pictures) {}

    private final ToolCall call;
    private final Sandbox parent;
    private final Fork fork;
    private final List<Task> tasks;
    private final AtomicLong room = new AtomicLong(KEPT_BYTES);
    private final AtomicInteger done = new AtomicInteger();
    private final SortedMap<Integer, Outcome> finished = new ConcurrentSkipListMap<>();

    FanOut(ToolCall call, Sandbox parent, Fork fork, List<Task> tasks) {
        this.call = call;
        this.parent = parent;
        this.fork = fork;
        this.tasks = tasks;
    }

    /** Returns the outcomes in task order. After a failure or cancellation, no child is left. */
    List<Outcome> run(int atOnce) throws InterruptedException {

        boolean succeeded = false;
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            CompletionService<Outcome> ended = new ExecutorCompletionService<>(threads);
            try {
                int running = 0;
                for (int index = 0; index < tasks.size(); index++) {
                    int number = index + 1;
                    if (running++ >= atOnce) {
                        ended.take().get();
                        running--;
                    }
                    var unused = ended.submit(() -> carryOut(number));
                }
                for (; running > 0; running--) {
                    ended.take().get();
                }
                succeeded = true;
            } finally {
                threads.shutdownNow();
            }
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
        } finally {
            if (!succeeded) {
                fork.abandon();
            }
        }
        return List.copyOf(finished.values());
    }

    /** Returns the untruncated results of finished tasks, each with its position in the list as `task`. */
    List<JsonObject> finishedSoFar() {
        return finished.entrySet().stream()
                .map(entry -> new JsonObject()
                        .put("task", entry.getKey())
                        .putAll(entry.getValue().uncut()))
                .toList();
    }

    private Outcome carryOut(int number) throws InterruptedException {
        Task task = tasks.get(number - 1);
        try (Sandbox child = fork.spawn(task.name(), task.env())) {
            JsonObject result = new JsonObject();
            WholeOutput whole = new WholeOutput(room);
            List<Picture> pictures = List.of();
            for (Map.Entry<String, String> file : task.files().entrySet()) {
                child.write(FileWrite.to(file.getKey()), file.getValue().getBytes(UTF_8));
            }
            try {
                if (task.work().isPresent()) {
                    Work work = task.work().get();
                    boolean listens = call.arguments().has("tasks") && work.mode() == Work.Mode.FOREGROUND;
                    RunResult run = child.run(
                            listens
                                    ? work.withListener(whole)
                                    : call.caller()
                                            .progress()
                                            .map(work::withProgress)
                                            .orElse(work));
                    result = RunTools.fields(run);
                    pictures = run.pictures();
                }
                if (call.arguments().has("collect")) {
                    result.put(
                            "collected", parent.collect(child, call.arguments().strings("collect")));
                }
            } catch (SandboxException e) {
                if (e.code() == INVALID_ARGUMENT || e.code() == DENIED) {
                    throw e;
                }
                result.put("error", e.code().label() + ": " + e.getMessage());
            }
            JsonObject fields = new JsonObject()
                    .put("sandbox", child.id())
                    .put("name", child.name().orElse(null))
                    .putIfSet("notices", child.notices())
                    .putAll(result);
            call.caller()
                    .progress()
                    .ifPresent(progress ->
                            progress.accept(done.incrementAndGet() + " of " + tasks.size() + " tasks are done"));
            Outcome outcome = new Outcome(fields, whole.into(fields), pictures);
            finished.put(number, outcome);
            return outcome;
        }
    }

    /** Keeps each stream's full output, as long as the total for all tasks is within the limit. */
    private static final class WholeOutput implements Work.OutputListener {
        private final AtomicLong room;
        private final Map<String, ByteArrayOutputStream> streams =
                new HashMap<>(Map.of("stdout", new ByteArrayOutputStream(), "stderr", new ByteArrayOutputStream()));

        WholeOutput(AtomicLong room) {
            this.room = room;
        }

        @Override
        public void onOutput(byte[] bytes, boolean isStderr) {
            streams.computeIfPresent(isStderr ? "stderr" : "stdout", (name, kept) -> {
                kept.writeBytes(bytes);
                if (room.addAndGet(-bytes.length) >= 0) {
                    return kept;
                }
                room.addAndGet(kept.size());
                return null;
            });
        }

        JsonObject into(JsonObject fields) {
            JsonObject uncut = new JsonObject().putAll(fields);
            streams.forEach((name, kept) -> uncut.putIfSet(name, kept.toString(UTF_8)));
            if (streams.size() == 2 && !fields.has("result") && !fields.has("exception")) {
                uncut.names().remove("truncated");
            }
            return uncut;
        }
    }
}
