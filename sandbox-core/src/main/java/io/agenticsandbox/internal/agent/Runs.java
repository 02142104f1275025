package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Language;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Work;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs commands and code through an agent. */
public final class Runs {
    /** Characters of JSON for a result's texts. The rest of a tool result's 30,000 is for names and notices. */
    public static final int TEXT_BUDGET = 26_000;

    private static final int MAX_NAME_LENGTH = 200;
    private static final int MAX_NOTES = 4;

    /** A result, and what the agent noticed on the way. */
    public record Report(
            RunResult result,
            List<String> limitsHit,
            boolean interpreterReplaced,
            boolean fileIsPartial,
            List<String> notes) {}

    private final Agent agent;
    private final Map<Language, Lock> interpreters = new EnumMap<>(Language.class);

    public Runs(Agent agent) {
        this.agent = agent;
        for (Language language : Language.values()) {
            interpreters.put(language, new ReentrantLock(true));
        }
    }

    /**
     * Runs work to its end.
     *
     * @param keepsOutput false if the sandbox is about to end, so that cut output should go to no file
     * @param machineIsNew this is the caller's first work since the sandbox lost its machine
     */
    public Report run(Work work, Duration timeout, boolean keepsOutput, boolean machineIsNew)
            throws InterruptedException {
        String outputName =
                keepsOutput ? Long.toHexString(ThreadLocalRandom.current().nextLong() >>> 24) : null;
        boolean inBackground = work.mode() == Work.Mode.BACKGROUND;
        JsonObject request = request(work)
                .put("timeout", inBackground && work.timeout().isEmpty() ? null : timeout.toNanos() / 1e9)
                .putIfSet("background", inBackground)
                .putIfSet("keep_stdin", inBackground && work.stdin().isEmpty())
                .putIfSet("may_outlast", work.mode() == Work.Mode.BACKGROUND_IF_SLOW && keepsOutput)
                .putIfSet(
                        "progress",
                        work.progress().isPresent() && work.listener().isEmpty())
                .put("output_name", outputName)
                .putIfSet("stream", work.listener().isPresent());
        if (!(work.program() instanceof Work.Code code)) {
            return report(call(request, work, timeout), outputName, machineIsNew);
        }
        Lock interpreter = requireNonNull(interpreters.get(code.language()));
        if (!interpreter.tryLock(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
            throw new SandboxException(
                    CONFLICT,
                    "Another call kept the " + code.language().label()
                            + " interpreter busy for this call's whole timeout, so the code did not run. Wait, or use exec.");
        }
        try {
            return report(call(request, work, timeout), outputName, machineIsNew);
        } finally {
            interpreter.unlock();
        }
    }

    public Report use(ProcessRequest wanted, Duration timeout) throws InterruptedException {
        JsonObject request = Agent.request("use_process")
                .put("process", wanted.process())
                .put("action", wanted.action().name().toLowerCase(Locale.ROOT))
                .putIfSet("input", wanted.input())
                .putIfSet("close_stdin", wanted.closeStdin())
                .putIfSet("until", wanted.until().orElse(null))
                .putIfSet("progress", wanted.progress().isPresent())
                .put("timeout", timeout.toNanos() / 1e9);
        return report(
                agent.call(request, timeout, null, progressTo(wanted.progress()))
                        .put("process", wanted.process()),
                null,
                false);
    }

    public List<ProcessInfo> processes() throws InterruptedException {
        return agent.call(Agent.request("list_processes")).objects("processes").stream()
                .map(entry -> new ProcessInfo(name(entry, "process"), name(entry, "command"), exitCode(entry)))
                .toList();
    }

    private static Agent.Receiver progressTo(Optional<Consumer<String>> progress) {
        return frame -> progress.ifPresent(listener ->
                listener.accept(Clip.of(new String(frame.payload(), UTF_8)).within(2000)));
    }

    private static String name(JsonObject answer, String field) {
        return Clip.of(answer.text(field)).within(MAX_NAME_LENGTH);
    }

    private static OptionalInt exitCode(JsonObject answer) {
        return answer.number("exit_code")
                .map(code -> OptionalInt.of(code.intValue()))
                .orElse(OptionalInt.empty());
    }

    private JsonObject call(JsonObject request, Work work, Duration timeout) throws InterruptedException {
        Agent.Receiver receiver = work.listener()
                .<Agent.Receiver>map(
                        listener -> frame -> listener.onOutput(frame.payload(), frame.type() == Frame.Type.ERROR_DATA))
                .orElse(progressTo(work.progress()));
        return agent.call(request, timeout, work.stdin().orElse(null), receiver);
    }

    private static JsonObject request(Work work) {
        JsonObject request = switch (work.program()) {
            case Work.Code code ->
                Agent.request("run_code")
                        .put("language", code.language().label())
                        .put("code", code.source());
            case Work.Shell shell -> Agent.request("execute").put("command", shell.line());
            case Work.Arguments arguments -> Agent.request("execute").put("command", arguments.words());
        };
        return request.putIfSet("env", work.env()).put("cwd", work.cwd().orElse(null));
    }

    private Report report(JsonObject answer, @Nullable String outputName, boolean machineIsNew)
            throws InterruptedException {
        JsonObject exception = answer.object("exception");
        List<Clip> clips = List.of(
                Clip.from(answer.object("stdout")),
                Clip.from(answer.object("stderr")),
                Clip.from(answer.object("result")),
                Clip.from(exception.object("message")),
                Clip.from(exception.object("traceback")));
        List<String> texts = Clip.fit(clips, TEXT_BUDGET);
        String name = Clip.of(exception.text("name")).within(MAX_NAME_LENGTH);
        RunResult result = new RunResult(
                texts.get(0),
                texts.get(1),
                texts.get(2),
                answer.has("exception")
                        ? Optional.of(new RunResult.Failure(name, texts.get(3), texts.get(4)))
                        : Optional.empty(),
                exitCode(answer),
                answer.flag("timed_out"),
                machineIsNew || answer.flag("interpreter_died") || answer.flag("interpreter_replaced"),
                IntStream.range(0, clips.size())
                        .anyMatch(index -> !clips.get(index).isWhole(texts.get(index))),
                wholeOutput(answer, "stdout", texts.get(0), outputName),
                wholeOutput(answer, "stderr", texts.get(1), outputName),
                Duration.ofNanos(1000 * Math.clamp(answer.integer("duration_us").orElse(0L), 0, Long.MAX_VALUE / 1000)),
                answer.has("pictures") ? Pictures.checked(answer.strings("pictures")) : List.of(),
                answer.string("process").map(process -> name(answer, "process")),
                answer.flag("running"));
        boolean partial = result.truncated()
                && Stream.of("stdout", "stderr")
                        .map(answer::object)
                        .anyMatch(kept ->
                                kept.has("filed") && !kept.integer("filed").equals(kept.integer("total")));
        List<String> notes = answer.strings("notes").stream()
                .limit(MAX_NOTES)
                .map(note -> Clip.of(note).within(MAX_NAME_LENGTH))
                .toList();
        return new Report(result, answer.strings("limits_hit"), answer.flag("interpreter_replaced"), partial, notes);
    }

    /** The agent files what it had to cut. What only the budget cut is still whole here, and is sent back. */
    private Optional<String> wholeOutput(JsonObject answer, String stream, String shown, @Nullable String outputName)
            throws InterruptedException {
        JsonObject kept = answer.object(stream);
        Clip clip = Clip.from(kept);
        if (clip.isWhole(shown)) {
            return Optional.empty();
        }
        if (kept.has("file") || outputName == null || clip.tail() != null) {
            return kept.string("file").map(file -> name(kept, "file"));
        }
        // A process that went on in the background has a file of that name for all its output.
        String path = GuestLayout.OUTPUT_FOLDER + "/" + outputName + "." + stream;
        if (answer.has("process")) {
            return Optional.of(path);
        }
        try {
            new GuestFiles(agent).write(FileWrite.to(path), clip.head().getBytes(UTF_8));
            return Optional.of(path);
        } catch (SandboxException diskFull) {
            return Optional.empty();
        }
    }
}
