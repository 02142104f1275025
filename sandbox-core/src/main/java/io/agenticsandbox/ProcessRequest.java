package io.agenticsandbox;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What to do with a background process. Immutable. */
public final class ProcessRequest implements Cloneable {
    /** Each action returns the output since the last read, except a write that does not wait for any text. */
    public enum Action {
        READ,
        WRITE,
        WAIT,
        KILL
    }

    private final String process;
    private final Action action;
    private String input = "";
    private byte[] inputBytes = new byte[0];
    private Terminal.@Nullable Size terminalSize;
    private boolean closeStdin;
    private @Nullable String until;
    private @Nullable String signal;
    private @Nullable Duration timeout;
    private @Nullable Consumer<String> progress;

    private ProcessRequest(String process, Action action) {
        this.process = process;
        this.action = action;
    }

    public static ProcessRequest of(String process, Action action) {
        return new ProcessRequest(process, action);
    }

    public String process() {
        return process;
    }

    public Action action() {
        return action;
    }

    public ProcessRequest withInput(String value) {
        return with(copy -> copy.input = value);
    }

    public String input() {
        return input;
    }

    /** Written after the text of {@link #withInput}. */
    public ProcessRequest withInputBytes(byte[] value) {
        return with(copy -> copy.inputBytes = value.clone());
    }

    public byte[] inputBytes() {
        return inputBytes.clone();
    }

    /** Makes a write resize the process's terminal, if it has one. */
    public ProcessRequest withTerminalSize(Terminal.Size value) {
        return with(copy -> copy.terminalSize = value);
    }

    public Optional<Terminal.Size> terminalSize() {
        return Optional.ofNullable(terminalSize);
    }

    public ProcessRequest withCloseStdin(boolean value) {
        return with(copy -> copy.closeStdin = value);
    }

    public boolean closeStdin() {
        return closeStdin;
    }

    /** Makes a kill send only this signal, such as INT or 10. A process that survives the signal keeps running. */
    public ProcessRequest withSignal(String value) {
        return with(copy -> copy.signal = value);
    }

    public Optional<String> signal() {
        return Optional.ofNullable(signal);
    }

    /** Waits until the unread output holds this text, or the process ends. */
    public ProcessRequest withUntil(String value) {
        return with(copy -> copy.until = value);
    }

    public Optional<String> until() {
        return Optional.ofNullable(until);
    }

    /** How long to wait. The process keeps running after the timeout. */
    public ProcessRequest withTimeout(Duration value) {
        return with(copy -> copy.timeout = value);
    }

    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }

    /** Receives the latest output periodically. */
    public ProcessRequest withProgress(Consumer<String> value) {
        return with(copy -> copy.progress = value);
    }

    public Optional<Consumer<String>> progress() {
        return Optional.ofNullable(progress);
    }

    private ProcessRequest with(Consumer<ProcessRequest> change) {
        return Copies.changed(super::clone, change);
    }
}
