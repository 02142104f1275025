package io.agenticsandbox;

import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A command or a piece of code to run. Immutable. */
public final class Work implements Cloneable {
    /** Shorter than the 60 s after which MCP clients give up. */
    public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(50);

    /** What to run. */
    public sealed interface Program {}

    /** Code for a stateful interpreter. */
    public record Code(Language language, String source) implements Program {}

    /** A command line for a new bash. */
    public record Shell(String line) implements Program {}

    /** A program and its arguments, run without a shell. */
    public record Arguments(List<String> words) implements Program {}

    /** Receives all output as it is written. The work blocks while the listener blocks. */
    public interface OutputListener {
        void onOutput(byte[] bytes, boolean isStderr);
    }

    /** Whether a command may outlast its call. */
    public enum Mode {
        FOREGROUND,
        /** At its timeout, the command continues in the background instead of being killed. */
        BACKGROUND_IF_SLOW,
        /** The call returns at once. The command times out only if a timeout was set explicitly. */
        BACKGROUND
    }

    private final Program program;
    private @Nullable Duration timeout;
    private @Nullable String kernel;
    private @Nullable String context;
    private boolean restart;
    private Map<String, String> env = Map.of();
    private @Nullable String cwd;
    private @Nullable String user;
    private boolean tty;
    private Terminal.@Nullable Size terminalSize;
    private String label = "";
    private boolean isLogged;
    private @Nullable Consumer<Cell> cellListener;
    private @Nullable InputStream stdin;
    private @Nullable OutputListener listener;
    private Mode mode = Mode.FOREGROUND;
    private @Nullable Consumer<String> progress;

    private Work(Program program) {
        this.program = program;
    }

    public static Work code(Language language, String source) {
        return new Work(new Code(language, source));
    }

    /** The language is the label of a {@link Language}, or the name or language of a Jupyter kernel in the sandbox. */
    public static Work code(String language, String source) {
        for (Language known : Language.values()) {
            if (known.label().equals(language)) {
                return code(known, source);
            }
        }
        return code(Language.KERNEL, source).with(copy -> copy.kernel = language);
    }

    public static Work shell(String line) {
        return new Work(new Shell(line));
    }

    public static Work arguments(List<String> words) {
        return new Work(new Arguments(List.copyOf(words)));
    }

    public Work withTimeout(Duration value) {
        return with(copy -> copy.timeout = value);
    }

    /** Set if the code is for a Jupyter kernel. */
    public Optional<String> kernel() {
        return Optional.ofNullable(kernel);
    }

    /** For code only: runs the code in the interpreter with this name, which has its own variables. */
    public Work withContext(String value) {
        return with(copy -> copy.context = value);
    }

    public Optional<String> context() {
        return Optional.ofNullable(context);
    }

    /**
     * For code only: first ends the interpreter, which discards its variables. Blank code starts no new interpreter.
     */
    public Work withRestart(boolean value) {
        return with(copy -> copy.restart = value);
    }

    public boolean restart() {
        return restart;
    }

    /** Sets environment variables. For code, they apply only to this cell. */
    public Work withEnv(Map<String, String> value) {
        return with(copy -> copy.env = Copies.of(value));
    }

    /** Sets the working folder. For code, this is the folder in which a new interpreter starts. */
    public Work withCwd(String value) {
        return with(copy -> copy.cwd = value);
    }

    /** A user name or id, optionally with :GROUP. Any user but the sandbox's own needs the capability root. */
    public Work withUser(String value) {
        return with(copy -> copy.user = value);
    }

    public Optional<String> user() {
        return Optional.ofNullable(user);
    }

    /** Runs the command on a terminal, so that prompts and Ctrl-C work. All its output is then stdout. */
    public Work withTty(boolean value) {
        return with(copy -> copy.tty = value);
    }

    public boolean tty() {
        return tty;
    }

    /** Runs the command on a terminal of this size. */
    public Work withTerminalSize(Terminal.Size value) {
        return withTty(true).with(copy -> copy.terminalSize = value);
    }

    public Optional<Terminal.Size> terminalSize() {
        return Optional.ofNullable(terminalSize);
    }

    /** Any text of up to 16,000 characters, which {@link ProcessInfo} gives back. */
    public Work withLabel(String value) {
        return with(copy -> copy.label = value);
    }

    public String label() {
        return label;
    }

    /**
     * For {@link Sandbox#start}: also writes the output to the sandbox's log. Otherwise only attached streams get it.
     */
    public Work withLogged(boolean value) {
        return with(copy -> copy.isLogged = value);
    }

    public boolean isLogged() {
        return isLogged;
    }

    /**
     * For code: sends the code's display output to the listener in all its formats, in place of the result's pictures
     * and printed displays.
     */
    public Work withCellListener(Consumer<Cell> value) {
        return with(copy -> copy.cellListener = value);
    }

    public Optional<Consumer<Cell>> cellListener() {
        return Optional.ofNullable(cellListener);
    }

    /** For commands only. */
    public Work withStdin(InputStream value) {
        return with(copy -> copy.stdin = value);
    }

    public Work withListener(OutputListener value) {
        return with(copy -> copy.listener = value);
    }

    public Program program() {
        return program;
    }

    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }

    public Map<String, String> env() {
        return env;
    }

    public Optional<String> cwd() {
        return Optional.ofNullable(cwd);
    }

    public Optional<InputStream> stdin() {
        return Optional.ofNullable(stdin);
    }

    public Optional<OutputListener> listener() {
        return Optional.ofNullable(listener);
    }

    public Work withMode(Mode value) {
        return with(copy -> copy.mode = value);
    }

    public Mode mode() {
        return mode;
    }

    /** Receives the latest output periodically, however much is written. Ignored if a listener is set. */
    public Work withProgress(Consumer<String> value) {
        return with(copy -> copy.progress = value);
    }

    public Optional<Consumer<String>> progress() {
        return Optional.ofNullable(progress);
    }

    private Work with(Consumer<Work> change) {
        return Copies.changed(super::clone, change);
    }
}
