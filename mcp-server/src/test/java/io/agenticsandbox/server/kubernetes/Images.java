package io.agenticsandbox.server.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import java.nio.file.Files;
import java.nio.file.Path;

/** Images for the test cluster, which has no registry. */
final class Images {
    private Images() {}

    static String base() throws Exception {
        return succeed(Command.LAUNCHER, "image", "build", "--runtime", "kubernetes")
                .strip();
    }

    static void build(String name, Path dockerfile, Path context, String argument) throws Exception {
        // The engine of the tests has no network, and perhaps no BuildKit.
        succeed(
                "env",
                "DOCKER_BUILDKIT=0",
                "docker",
                "build",
                "--network=none",
                "-t",
                name,
                "-f",
                dockerfile.toString(),
                "--build-arg",
                argument,
                context.toString());
    }

    static void build(String name, String dockerfile, Path context) throws Exception {
        build(name, Files.writeString(context.resolve("Dockerfile"), dockerfile), context, "UNUSED=");
    }

    /** Moves it from Docker to the node. */
    static void load(String name) throws Exception {
        succeed("bash", "-c", "set -o pipefail; docker save \"$0\" | ctr images import - && docker rmi \"$0\"", name);
    }

    static String succeed(String... words) throws Exception {
        Command.Outcome outcome = Command.run(words);
        assertThat(outcome.exitCode()).as(outcome.stdout() + outcome.stderr()).isZero();
        return outcome.stdout();
    }
}
