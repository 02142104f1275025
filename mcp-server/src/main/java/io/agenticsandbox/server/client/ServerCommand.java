package io.agenticsandbox.server.client;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** How to start a server like this process, with the operator's settings. */
public record ServerCommand(Class<?> main, List<String> javaOptions, List<String> flags) {
    public ServerCommand(Class<?> main, List<String> flags) {
        this(main, java.lang.management.ManagementFactory.getRuntimeMXBean().getInputArguments(), flags);
    }

    /** Later flags win. */
    public ServerCommand with(String... more) {
        return new ServerCommand(
                main,
                javaOptions,
                Stream.concat(flags.stream(), Stream.of(more)).toList());
    }

    /** Limits the heap, so that a server whose memory use keeps growing fails. */
    public ServerCommand withHeap(String size) {
        return withJavaOption("-Xmx" + size);
    }

    public ServerCommand withJavaOption(String option) {
        return new ServerCommand(
                main, Stream.concat(javaOptions.stream(), Stream.of(option)).toList(), flags);
    }

    /** Returns the command line that a client would use, in which the launcher chooses the JVM and its options. */
    public List<String> wordsThrough(String launcher) {
        return Stream.concat(Stream.of(launcher, "stdio"), flags.stream()).toList();
    }

    public List<String> words() {
        return words("stdio");
    }

    public List<String> words(String command) {
        List<String> words = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        words.addAll(javaOptions);
        words.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName(), command));
        words.addAll(flags);
        return words;
    }
}
