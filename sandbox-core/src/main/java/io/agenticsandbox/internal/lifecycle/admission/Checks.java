package io.agenticsandbox.internal.lifecycle.admission;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Refuses a caller's values before anything is made or run. */
public final class Checks {
    public static final String ID_PREFIX = "sb_";

    private static final Pattern KERNEL_NAME = Pattern.compile("[\\w.+#-]{1,63}");
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,62}");
    private static final int MAX_NAMESPACE_LENGTH = 256;

    private static final int MAX_LABELS = 16;
    private static final int MAX_LABEL_LENGTH = 200;

    private Checks() {}

    public static boolean isId(String reference) {
        return reference.startsWith(ID_PREFIX);
    }

    public static String name(String name) {
        return name("sandbox", name);
    }

    public static String name(String kind, String name) {
        if (!NAME.matcher(name).matches() || isId(name)) {
            throw invalid(
                    "The " + kind + " name " + quote(name) + " cannot be used. Take up to 63 letters, digits, dots,"
                            + " dashes and underscores, starting with a letter or digit and not with sb_.");
        }
        return name;
    }

    public static void namespace(String namespace) {
        if (namespace.length() > MAX_NAMESPACE_LENGTH) {
            throw invalid("The namespace is too long. Keep it to " + MAX_NAMESPACE_LENGTH + " characters.");
        }
    }

    public static void env(Map<String, String> env) {
        env.forEach((name, value) -> {
            if (name.isEmpty() || name.contains("=") || name.contains("\0") || value.contains("\0")) {
                throw invalid("env " + quote(name)
                        + " cannot be set. A name is not empty and has no =, and nothing has a NUL.");
            }
        });
    }

    public static void options(SandboxOptions options, Settings settings) {
        env(options.env());
        options.name().ifPresent(Checks::name);
        if (options.account()
                .filter(account -> !account.matches("(?!root$)[a-z][a-z0-9_-]{0,30}"))
                .isPresent()) {
            throw invalid("An account's name has small letters, digits, dashes and underscores, and is not root.");
        }
        if (options.labels().size() > MAX_LABELS
                || options.labels().entrySet().stream()
                        .anyMatch(label -> label.getKey().isEmpty()
                                || label.getKey().length() + label.getValue().length() > MAX_LABEL_LENGTH)) {
            throw invalid("labels may be " + MAX_LABELS + " at most, each with a name and up to " + MAX_LABEL_LENGTH
                    + " characters.");
        }
        if (Stream.concat(options.idleTimeout().stream(), options.timeout().stream())
                .anyMatch(time -> !time.isPositive())) {
            throw invalid("idle_timeout and timeout must be above 0.");
        }
        settings.maxLifetime()
                .filter(most -> options.timeout().orElse(most).compareTo(most) > 0)
                .ifPresent(most -> {
                    throw new SandboxException(
                            DENIED, "timeout may be " + Quantities.formatDuration(most) + " at most (--max-lifetime).");
                });
        if (options.networkMode()
                .filter(mode -> mode != settings.network().mode())
                .isPresent()) {
            throw new SandboxException(
                    DENIED,
                    "The network mode is the operator's to set, with --spec and --allow-network-mode. Leave it out.");
        }
        settings.idleTimeout()
                .filter(most -> options.idleTimeout().orElse(most).compareTo(most) > 0)
                .ifPresent(most -> {
                    throw new SandboxException(
                            DENIED,
                            "idle_timeout may be " + Quantities.formatDuration(most) + " at most (--idle-timeout).");
                });
    }

    /** Gives the work's timeout. */
    public static Duration work(Work work, Settings settings) {
        env(work.env());
        if (work.program() instanceof Work.Code && work.stdin().isPresent()) {
            throw invalid("stdin is for commands. Put the text in the code instead.");
        }
        work.terminalSize().ifPresent(Checks::terminalSize);
        if (work.program() instanceof Work.Code && (work.user().isPresent() || work.tty())) {
            throw invalid("user and tty are for commands. Use exec, or sudo in the code.");
        }
        if (!(work.program() instanceof Work.Code) && (work.context().isPresent() || work.restart())) {
            throw invalid("context and restart are for code. A command always gets a new process.");
        }
        work.context().ifPresent(context -> name("context", context));
        if (work.kernel()
                .filter(kernel -> !KERNEL_NAME.matcher(kernel).matches())
                .isPresent()) {
            throw invalid("language must be python, javascript, typescript, bash or a Jupyter kernel's name, not "
                    + quote(work.kernel().get()) + ".");
        }
        if (work.program() instanceof Work.Arguments(List<String> words)
                && (words.isEmpty() || words.getFirst().isEmpty())) {
            throw invalid("command must begin with a program's name.");
        }
        if (work.program() instanceof Work.Code && work.mode() != Work.Mode.FOREGROUND) {
            throw invalid("Only a command can run in the background.");
        }
        return timeout(work.timeout(), settings);
    }

    public static void terminalSize(Terminal.Size size) {
        if (Math.min(size.rows(), size.columns()) < 0 || Math.max(size.rows(), size.columns()) > Character.MAX_VALUE) {
            throw invalid("A terminal has 0 to 65,535 rows and columns.");
        }
    }

    public static Duration timeout(Optional<Duration> wanted, Settings settings) {
        Duration timeout = wanted.orElse(Collections.min(List.of(Work.DEFAULT_TIMEOUT, settings.maxTimeout())));
        if (!timeout.isPositive() || timeout.compareTo(settings.maxTimeout()) > 0) {
            throw invalid("timeout counts seconds, and must be above 0 and at most "
                    + settings.maxTimeout().toSeconds() + " (--max-timeout). Pass a smaller one.");
        }
        return timeout;
    }

    private static SandboxException invalid(String message) {
        return new SandboxException(INVALID_ARGUMENT, message);
    }
}
