package io.agenticsandbox.examples;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The official MCP SDKs that the server is tested with. */
enum Sdk {
    JAVA,
    TYPESCRIPT,
    PYTHON;

    /** @param target the server's command line for stdio, and otherwise its URL alone */
    SdkClient connect(Era era, Transport transport, List<String> target, Path log)
            throws IOException, InterruptedException {
        List<String> arguments = new ArrayList<>(List.of(era.name(), transport.name()));
        arguments.addAll(target);
        return switch (this) {
            case JAVA ->
                era == Era.MODERN ? new ModernJavaClient(transport, target) : new LegacyJavaClient(transport, target);
            case TYPESCRIPT -> bridge(Prerequisites.node(), "typescript_sdk.mts", arguments, log);
            case PYTHON -> bridge(Prerequisites.python("python"), "python_sdk.py", arguments, log);
        };
    }

    boolean canCancel(Era era) {
        return this != JAVA || era == Era.MODERN;
    }

    private static SdkClient bridge(String interpreter, String script, List<String> arguments, Path log)
            throws IOException {
        List<String> command = new ArrayList<>(List.of(interpreter, Checkout.example("src/test/bridges/" + script)));
        command.addAll(arguments);
        return new BridgedClient(command, log);
    }
}
