package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Runtimes;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandLineIT {
    @TempDir
    Path state;

    @Test
    void runAndExecPassOnOutputAndExitCode() throws Exception {
        Runtimes.require("bubblewrap");
        assertThat(inSandbox("", "run", "-c", "print('a'); 6 * 7")).isEqualTo(new Command.Outcome(0, "a\n42\n", ""));
        assertThat(inSandbox("", "run", "-c", "1 / 0").exitCode()).isEqualTo(1);
        assertThat(inSandbox("typed", "exec", "--", "sh", "-c", "cat; echo no >&2; exit 3"))
                .isEqualTo(new Command.Outcome(3, "typed", "no\n"));
    }

    @Test
    void runEndsAtSysExitAsPythonDoes() throws Exception {
        Runtimes.require("bubblewrap");
        assertThat(inSandbox("", "run", "-c", "import sys; sys.exit(print('a'))"))
                .isEqualTo(new Command.Outcome(0, "a\n", ""));
        assertThat(inSandbox("", "run", "-c", "import sys; sys.exit(False)")).isEqualTo(new Command.Outcome(0, "", ""));
        assertThat(inSandbox("", "run", "-c", "import sys; sys.exit(3)")).isEqualTo(new Command.Outcome(3, "", ""));
        assertThat(inSandbox("", "run", "-c", "import sys; sys.exit(-1)")).isEqualTo(new Command.Outcome(255, "", ""));
        assertThat(inSandbox("", "run", "-c", "import sys; sys.exit('no')"))
                .isEqualTo(new Command.Outcome(1, "", "no\n"));
    }

    @Test
    void theLauncherNeedsNoEnvironment() throws Exception {
        ProcessBuilder bare = new ProcessBuilder(Command.LAUNCHER, "--version").directory(state.toFile());
        bare.environment().clear();
        assertThat(Command.run(bare, "").stdout()).startsWith("agentic-sandbox ");
    }

    @Test
    void aMisspeltFlagIsRefusedWithASuggestion() throws Exception {
        Command.Outcome outcome = Command.launcher("stdio", "--memroy", "1G");
        assertThat(outcome.exitCode()).isEqualTo(2);
        assertThat(outcome.stderr()).contains("Did you mean --memory?");
    }

    @Test
    void noAuthIsForLoopbackOnly() throws Exception {
        assertThat(Command.launcher("serve", "--no-auth", "--bind", "0.0.0.0").stderr())
                .contains("loopback only");
    }

    @Test
    void doctorDemoAndBenchRun() throws Exception {
        Runtimes.require("bubblewrap");
        assertThat(JsonObject.of(Json.parse(inSandbox("", "doctor", "--json").stdout()))
                        .text("chosen"))
                .isEqualTo("bubblewrap");
        assertThat(inSandbox("", "demo").stdout()).contains("parent and child");
        String figures = inSandbox("", "bench", "--json", "--rounds", "1", "--only", "run_code in")
                .stdout();
        assertThat(JsonObject.of(Json.parse(figures))
                        .objects("benchmarks")
                        .getFirst()
                        .number("ratio"))
                .isPresent();
    }

    @Test
    void aLocalDockerImageServesWithItsEnvironment() throws Exception {
        Runtimes.require("docker");
        String base = Command.launcher("image", "build", "--runtime", "docker")
                .stdout()
                .strip();
        String container =
                Command.run("docker", "create", base, "true").stdout().strip();
        // The server's copy inherits the label. Other tests make images meanwhile, and those must stay.
        String label = "test=" + container;
        String image = Command.run(
                        "docker", "commit", "--change", "ENV FLAVOUR=own", "--change", "LABEL " + label, container)
                .stdout()
                .strip();
        try {
            Command.Outcome outcome = Command.launcher(
                    "exec",
                    "--runtime",
                    "docker",
                    "--image",
                    image,
                    "--state-dir",
                    state.toString(),
                    "--cache-dir",
                    state.resolve("cache").toString(),
                    "--",
                    "sh",
                    "-c",
                    "touch a ~/b && echo $FLAVOUR");
            assertThat(outcome).isEqualTo(new Command.Outcome(0, "own\n", ""));
        } finally {
            Command.run("docker", "rm", container);
            Command.run(
                    "sh", "-c", "docker rmi $(docker images -q --filter label=$1 agentic-sandbox) $0", image, label);
        }
    }

    private Command.Outcome inSandbox(String stdin, String command, String... arguments) throws Exception {
        List<String> words = new ArrayList<>(
                List.of(Command.LAUNCHER, command, "--runtime", "bubblewrap", "--state-dir", state.toString()));
        words.addAll(List.of(arguments));
        return Command.run(new ProcessBuilder(words), stdin);
    }

    @Test
    void everyHelpIsPlainText() throws Exception {
        for (String[] words : List.of(
                new String[] {"--help"}, new String[] {"serve", "--help"}, new String[] {"token", "create", "-h"})) {
            assertThat(Command.launcher(words).stdout())
                    .contains("Show this help.")
                    .doesNotContain("${");
        }
    }
}
