package io.agenticsandbox.server.cli;

import static java.util.stream.Collectors.joining;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How to start this program again, from any folder and with a bare environment. */
record Invocation(String program, List<String> arguments, Map<String, String> environment) {
    static Invocation of(Properties system, Map<String, String> variables) {
        String launcher = system.getProperty("agenticsandbox.launcher");
        if (launcher == null) {
            return withoutLauncher(system);
        }
        // The launcher may need JAVA_HOME to find Java.
        String javaHome = variables.getOrDefault("JAVA_HOME", "");
        return new Invocation(
                launcher, List.of(), javaHome.isEmpty() ? Map.of() : Map.of("JAVA_HOME", absolute(javaHome)));
    }

    Invocation with(List<String> more) {
        return new Invocation(
                program, Stream.concat(arguments.stream(), more.stream()).toList(), environment);
    }

    /** Does what the launcher would: keeps the JVM's warnings off standard output, and names files in UTF-8. */
    private static Invocation withoutLauncher(Properties system) {
        String classPath = Pattern.compile(File.pathSeparator)
                .splitAsStream(system.getProperty("java.class.path"))
                .map(Invocation::absolute)
                .collect(joining(File.pathSeparator));
        return new Invocation(
                Path.of(system.getProperty("java.home"), "bin", "java").toString(),
                List.of(
                        "-Xlog:disable",
                        "-Xlog:all=error:stderr",
                        "-XX:+DisplayVMOutputToStderr",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        classPath,
                        Main.class.getName()),
                system.getProperty("os.name").equals("Linux") ? Map.of("LC_ALL", "C.UTF-8") : Map.of());
    }

    private static String absolute(String path) {
        return Path.of(path).toAbsolutePath().normalize().toString();
    }
}
