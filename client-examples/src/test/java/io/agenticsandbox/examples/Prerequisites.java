package io.agenticsandbox.examples;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;

/** What the tests need from the machine. Its lack fails a test in CI and skips it, aloud, elsewhere. */
final class Prerequisites {
    private Prerequisites() {}

    static void bubblewrap() throws IOException, InterruptedException {
        // Not the server's own probe: a fault in the server must fail the tests, not skip them.
        require(
                "bubblewrap that may make namespaces",
                new Command("env", "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"));
    }

    /** The interpreter that has the packages of one example. */
    static String python(String example) throws IOException, InterruptedException {
        return install(example) + "/bin/python";
    }

    static String node() throws IOException, InterruptedException {
        install("typescript");
        return nodeTool("node/bin/node");
    }

    static String nodeTool(String path) throws IOException, InterruptedException {
        return install("node") + "/node_modules/" + path;
    }

    private static String install(String tools) throws IOException, InterruptedException {
        String installer = Checkout.ROOT.resolve("build-support/install-tools").toString();
        require("the packages of .tools/" + tools, new Command(installer, tools));
        return Checkout.ROOT.resolve(".tools").resolve(tools).toString();
    }

    private static void require(String need, Command check) throws IOException, InterruptedException {
        Command.Outcome outcome = check.run();
        if (outcome.exitCode() == 0) {
            return;
        }
        String reason = "This test needs " + need + ": " + outcome.stderr().strip();
        if ("true".equals(System.getenv("CI"))) {
            fail(reason);
        }
        // Maven prints how many tests were skipped, but not why.
        System.err.println("SKIPPED. " + reason);
        abort(reason);
    }
}
