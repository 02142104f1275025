package io.agenticsandbox.examples;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The files of this checkout that the tests run. */
final class Checkout {
    static final Path EXAMPLES = Path.of("").toAbsolutePath();
    static final Path ROOT = EXAMPLES.getParent();

    private Checkout() {}

    static String example(String path) {
        return EXAMPLES.resolve(path).toString();
    }

    static List<String> server(String subcommand, Path state) {
        List<String> command =
                new ArrayList<>(List.of(ROOT.resolve("bin/agentic-sandbox").toString(), subcommand));
        command.addAll(serverFlags(state));
        return command;
    }

    static List<String> serverFlags(Path state) {
        return List.of("--runtime", "bubblewrap", "--state-dir", state.toString());
    }
}
