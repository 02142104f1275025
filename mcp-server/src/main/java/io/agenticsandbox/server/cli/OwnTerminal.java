package io.agenticsandbox.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Terminal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** This process's standard streams. If they are a terminal, the terminal is in raw mode until close. */
record OwnTerminal(Optional<String> oldMode) implements Terminal, AutoCloseable {
    static OwnTerminal open() throws IOException, InterruptedException {
        OwnTerminal terminal = new OwnTerminal(stty("-g"));
        if (terminal.oldMode.isPresent()) {
            Runtime.getRuntime().addShutdownHook(new Thread(terminal::close));
            stty("raw", "-echo");
        }
        return terminal;
    }

    @Override
    public InputStream keys() {
        return System.in;
    }

    @Override
    public OutputStream screen() {
        return System.out;
    }

    @Override
    public Size size() throws IOException, InterruptedException {
        Matcher size = Pattern.compile("([1-9]\\d{0,3}) ([1-9]\\d{0,3})")
                .matcher(oldMode.isPresent() ? stty("size").orElse("") : "");
        return size.matches()
                ? new Size(Integer.parseInt(size.group(1)), Integer.parseInt(size.group(2)))
                : Size.DEFAULT;
    }

    @Override
    public String type() {
        return oldMode.isPresent() ? System.getenv().getOrDefault("TERM", "xterm") : "dumb";
    }

    @Override
    public void close() {
        try {
            if (oldMode.isPresent()) {
                stty(oldMode.get());
            }
        } catch (IOException | InterruptedException e) {
            System.err.println("Run `reset` to mend the terminal.");
        }
    }

    private static Optional<String> stty(String... arguments) throws IOException, InterruptedException {
        Process stty = new ProcessBuilder(
                        Stream.concat(Stream.of("stty"), Stream.of(arguments)).toList())
                .redirectInput(ProcessBuilder.Redirect.INHERIT)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String output = new String(stty.getInputStream().readAllBytes(), UTF_8).strip();
        return stty.waitFor() == 0 ? Optional.of(output) : Optional.empty();
    }
}
