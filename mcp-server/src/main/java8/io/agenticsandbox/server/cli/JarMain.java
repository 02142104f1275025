package io.agenticsandbox.server.cli;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** Where `java -jar` starts. It is compiled for Java 8, so that an old Java gets a remedy and no linkage error. */
final class JarMain {
    private static final int MIN_VERSION = 21;

    private JarMain() {}

    public static void main(String[] arguments) throws Throwable {
        // Java 8 calls itself 1.8.
        int version = Integer.parseInt(
                System.getProperty("java.specification.version").replaceFirst("^1\\.", ""));
        if (version < MIN_VERSION) {
            System.err.println("agentic-sandbox needs Java " + MIN_VERSION + " or later, and this is Java " + version
                    + ", in " + System.getProperty("java.home")
                    + ". Install a newer one (such as openjdk-21-jdk or Temurin), and run the jar with its bin/java.");
            System.exit(1);
        }
        // By name, because a compiler for Java 8 cannot read that class.
        Class<?> main = Class.forName("io.agenticsandbox.server.cli.Main");
        MethodHandles.publicLookup()
                .findStatic(main, "main", MethodType.methodType(void.class, String[].class))
                .invokeExact(arguments);
    }
}
