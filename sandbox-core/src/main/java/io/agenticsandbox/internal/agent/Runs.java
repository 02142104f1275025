package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Cell;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Language;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Work;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs commands and code through an agent. */
public final class Runs {
    /** Characters of JSON for a result's texts. The rest of a tool result's 30,000 is for names and notices. */
    public static final int TEXT_BUDGET = 26_000;

    private static final int MAX_NAME_LENGTH = 200;
    private static final int MAX_LABEL_LENGTH = 16_000;
    private static final int MAX_NOTES = 4;

    /** A result, and what the agent noticed on the way. */
    public record Report(
            RunResult result,
            List<String> limitsHit,
            boolean interpreterReplaced,
            boolean fileIsPartial,
            List<String> notes) {}

    private final Agent agent;
    /** Keeps the calls to one interpreter in order. The agent itself runs one at a time. */
    private final Map<String, ReentrantLock> interpreters = new ConcurrentHashMap<>();

    public Runs(Agent agent) {
        this.agent = agent;
    }

    /**
     * Runs work to its end.
     *
     * @param keepsOutput false if the sandbox is about to end, so that cut output should go to no file
     * @param machineIsNew this is the caller's first work since the sandbox lost its machine
     */
    public Report run(Work work, Duration timeout, boolean keepsOutput, boolean machineIsNew, String callId)
            throws InterruptedException {
        String outputName =
                keepsOutput ? Long.toHexString(ThreadLocalRandom.current().nextLong() >>> 24) : null;
        boolean inBackground = work.mode() == Work.Mode.BACKGROUND;
        JsonObject request = request(work)
                .put("timeout", inBackground && work.timeout().isEmpty() ? null : timeout.toNanos() / 1e9)
                .putIfSet("background", inBackground)
                .put("call", work.mode() == Work.Mode.FOREGROUND ? null : callId)
                .putIfSet(
                        "keep_stdin",
                        (inBackground || (work.tty() && work.mode() == Work.Mode.BACKGROUND_IF_SLOW))
                                && work.stdin().isEmpty())
                .putIfSet("may_outlast", work.mode() == Work.Mode.BACKGROUND_IF_SLOW && keepsOutput)
                .putIfSet(
                        "progress",
                        work.progress().isPresent() && work.listener().isEmpty())
                .put("output_name", outputName)
                .putIfSet("stream", work.listener().isPresent());
        if (!(work.program() instanceof Work.Code code)) {
            return report(call(request, work, timeout), null, outputName, machineIsNew);
        }
        Language language = code.language() == Language.TYPESCRIPT ? Language.JAVASCRIPT : code.language();
        String key = work.kernel().orElse(language.label())
                + work.context().map(name -> ":" + name).orElse("");
        ReentrantLock interpreter = interpreters.computeIfAbsent(key, any -> new ReentrantLock(true));
        if (!interpreter.tryLock(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
            throw new SandboxException(
                    CONFLICT,
                    "Another call kept the " + key
                            + " interpreter busy for this call's whole timeout, so the code did not run. Wait, or use exec.");
        }
        try {
            return report(call(request, work, timeout), null, outputName, machineIsNew);
        } finally {
            if (!interpreter.hasQueuedThreads()) {
                interpreters.remove(key, interpreter);
            }
            interpreter.unlock();
        }
    }

    /** Starts a sandbox's start command in the background. Unlike other processes, it does not keep the sandbox from being idle. */
    public RunResult runAtStart(String command, String callId) throws InterruptedException {
        return report(
                        Reply.Run.of(agent.call(Agent.request("run_start_command")
                                .put("command", command)
                                .put("background", true)
                                .put("call", callId)
                                .put("output_name", "on-start"))),
                        null,
                        null,
                        false)
                .result();
    }

    public SandboxStream connect(int port) throws InterruptedException {
        return AgentStream.on(agent, agent.beginFastStream(Agent.request("dial").put("port", port)));
    }

    /** Starts a command in the background, with a stream attached to it. */
    public SandboxStream start(Work work, String callId) throws InterruptedException {
        if (work.label().length() > MAX_LABEL_LENGTH) {
            throw new SandboxException(INVALID_ARGUMENT, "A label may have " + MAX_LABEL_LENGTH + " characters.");
        }
        return AgentStream.open(
                agent,
                request(work)
                        .put("background", true)
                        .put("attached", true)
                        .put("call", callId)
                        .putIfSet("private", !work.isLogged())
                        .put(
                                "timeout",
                                work.timeout()
                                        .map(time -> time.toMillis() / 1e3)
                                        .orElse(null)));
    }

    public SandboxStream attach(String process) throws InterruptedException {
        return AgentStream.open(agent, Agent.request("attach_process").put("process", process));
    }

    public Report use(ProcessRequest wanted, Duration timeout) throws InterruptedException {
        JsonObject request = Agent.request("use_process")
                .put("process", wanted.process())
                .put("action", wanted.action().name().toLowerCase(Locale.ROOT))
                .putIfSet("input", wanted.input())
                .putIfSet("input_base64", Base64.getEncoder().encodeToString(wanted.inputBytes()))
                .put("size", sizeOf(wanted.terminalSize()))
                .putIfSet("close_stdin", wanted.closeStdin())
                .put("signal", wanted.signal().orElse(null))
                .putIfSet("until", wanted.until().orElse(null))
                .putIfSet("progress", wanted.progress().isPresent())
                .put("timeout", timeout.toNanos() / 1e9);
        Reply.Run reply = Reply.Run.of(agent.call(request, timeout, null, progressTo(wanted.progress())));
        return report(reply, wanted.process(), null, false);
    }

    public List<ProcessInfo> processes() throws InterruptedException {
        return agent.call(Agent.request("list_processes")).objects("processes").stream()
                .map(Runs::processOf)
                .toList();
    }

    static ProcessInfo processOf(JsonObject json) {
        return new ProcessInfo(
                name(json.text("process")),
                name(json.text("command")),
                exitCode(json.integer("exit_code").map(Long::intValue).orElse(null)),
                json.integer("pid").orElse(0L).intValue(),
                Clip.of(json.text("label")).within(6 * MAX_LABEL_LENGTH));
    }

    private static @Nullable List<Integer> sizeOf(Optional<Terminal.Size> size) {
        return size.map(one -> List.of(one.rows(), one.columns())).orElse(null);
    }

    private static Agent.Receiver progressTo(Optional<Consumer<String>> progress) {
        return frame -> progress.ifPresent(listener ->
                listener.accept(Clip.of(new String(frame.payload(), UTF_8)).within(2000)));
    }

    private static String name(String text) {
        return Clip.of(text).within(MAX_NAME_LENGTH);
    }

    private static OptionalInt exitCode(@Nullable Integer code) {
        return code == null ? OptionalInt.empty() : OptionalInt.of(code);
    }

    private Reply.Run call(JsonObject request, Work work, Duration timeout) throws InterruptedException {
        Agent.Receiver receiver = work.listener()
                .<Agent.Receiver>map(
                        listener -> frame -> listener.onOutput(frame.payload(), frame.type() == Frame.Type.ERROR_DATA))
                .orElse(progressTo(work.progress()));
        JsonObject reply = agent.call(request, timeout, work.stdin().orElse(null), receiver);
        work.cellListener()
                .ifPresent(listener -> listener.accept(new Cell(
                        reply.integer("cell").orElse(0L),
                        reply.objects("displays").stream()
                                .map(one -> new Cell.Display(one.object("data").asMap(), one.flag("is_value")))
                                .toList())));
        return Reply.Run.of(reply);
    }

    private static JsonObject request(Work work) {
        JsonObject request = switch (work.program()) {
            case Work.Code code ->
                Agent.request(work.env().isEmpty() ? "run_code" : "run_code_with_env")
                        .putIfSet("bundles", work.cellListener().isPresent())
                        .put("language", work.kernel().orElse(code.language().label()))
                        .put("context", work.context().orElse(null))
                        .putIfSet("restart", work.restart())
                        .put("code", code.source());
            case Work.Shell shell -> Agent.request("execute").put("command", shell.line());
            case Work.Arguments arguments -> Agent.request("execute").put("command", arguments.words());
        };
        return request.putIfSet("env", work.env())
                .put("cwd", work.cwd().orElse(null))
                .put("user", work.user().orElse(null))
                .putIfSet("tty", work.tty())
                .put("size", sizeOf(work.terminalSize()))
                .putIfSet("label", work.label());
    }

    /** The process is the one that the request named, if any. */
    private Report report(Reply.Run reply, @Nullable String process, @Nullable String outputName, boolean machineIsNew)
            throws InterruptedException {
        Reply.Failure exception = reply.exception() == null ? Reply.Failure.NONE : reply.exception();
        List<Clip> clips = List.of(
                reply.stdout().clip(),
                reply.stderr().clip(),
                reply.result().clip(),
                exception.message().clip(),
                exception.traceback().clip());
        List<String> texts = fit(clips, reply);
        boolean inBackground = reply.process() != null;
        RunResult result = new RunResult(
                texts.get(0),
                texts.get(1),
                texts.get(2),
                reply.exception() == null
                        ? Optional.empty()
                        : Optional.of(new RunResult.Failure(name(exception.name()), texts.get(3), texts.get(4))),
                exitCode(reply.exitCode()),
                reply.timedOut(),
                machineIsNew || reply.interpreterDied() || reply.interpreterReplaced(),
                IntStream.range(0, clips.size())
                        .anyMatch(index -> !clips.get(index).isWhole(texts.get(index))),
                wholeOutput(reply.stdout(), "stdout", texts.get(0), outputName, inBackground),
                wholeOutput(reply.stderr(), "stderr", texts.get(1), outputName, inBackground),
                Duration.ofNanos(Math.max(0, (long) (1000 * reply.durationUs()))),
                reply.pictures().isEmpty() ? List.of() : Pictures.checked(reply.pictures()),
                Optional.ofNullable(process == null ? reply.process() : process).map(Runs::name),
                reply.running());
        boolean partial = result.truncated()
                && (reply.stdout().hasPartialFile() || reply.stderr().hasPartialFile());
        List<String> notes =
                reply.notes().stream().limit(MAX_NOTES).map(Runs::name).toList();
        return new Report(result, reply.limitsHit(), reply.interpreterReplaced(), partial, notes);
    }

    /** Fits the outputs to the budget. Drops colours and redrawn lines before it cuts any text. */
    private static List<String> fit(List<Clip> clips, Reply.Run reply) {
        List<String> exact = Clip.fit(clips, TEXT_BUDGET);
        if (clips.get(0).isWhole(exact.get(0)) && clips.get(1).isWhole(exact.get(1))) {
            return exact;
        }
        List<Reply.Output> outputs = List.of(reply.stdout(), reply.stderr());
        List<Clip> plain = new ArrayList<>(clips);
        for (int index = 0; index < outputs.size(); index++) {
            if (!clips.get(index).isWhole(exact.get(index))) {
                plain.set(index, outputs.get(index).plainClip());
            }
        }
        return plain.equals(clips) ? exact : Clip.fit(plain, TEXT_BUDGET);
    }

    /**
     * Returns the guest's file that holds the whole of an output that was cut. The agent writes that file if it cut the
     * output. If only the budget cut it, this method does.
     */
    private Optional<String> wholeOutput(
            Reply.Output output, String stream, String shown, @Nullable String outputName, boolean inBackground)
            throws InterruptedException {
        Clip clip = output.clip();
        if (clip.isWhole(shown)) {
            return Optional.empty();
        }
        if (output.file() != null || outputName == null || clip.tail() != null) {
            return Optional.ofNullable(output.file()).map(Runs::name);
        }
        // A process that went on in the background has a file of that name for all its output.
        String path = GuestLayout.OUTPUT_FOLDER + "/" + outputName + "." + stream;
        if (inBackground) {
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
