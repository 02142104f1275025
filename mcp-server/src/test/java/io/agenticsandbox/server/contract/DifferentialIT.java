package io.agenticsandbox.server.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the same code as a cell and on the real thing, ipykernel or `node FILE`, and compares the outcomes. A piece marked
 * "differs: WORDS" must differ, and docs/cells.md must list it with those words.
 */
class DifferentialIT {
    private static final Pattern DIFFERS = Pattern.compile("(?m)^(?:#|//) differs: (.*)\n");
    private static final Pattern NODE_ERROR = Pattern.compile("(?m)^(?:\\w+ \\[(?=\\w+Error))?(\\w*Error)\\b");
    private static final String IPYKERNEL = """
   {"display_name": "ipykernel", "language": "python",
    "argv": ["python3", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
    "env": {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}}""";

    private record Outcome(String stdout, String result, String exception, long pictures) {}

    private interface Runner {
        Outcome run(String code) throws Exception;
    }

    @TempDir
    Path state;

    @Test
    void pythonCellsGiveWhatIpykernelGives() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            client.call(
                    "write_file",
                    "sandbox",
                    "real",
                    "path",
                    "~/.local/share/jupyter/kernels/ipykernel/kernel.json",
                    "content",
                    IPYKERNEL);
            compare(
                    "cells.txt",
                    150,
                    code -> ofCell(client.call("run_code", "code", code)),
                    code -> ofCell(client.call("run_code", "sandbox", "real", "language", "ipykernel", "code", code)));
        }
    }

    @Test
    void javascriptCellsGiveWhatNodeGives() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            compare(
                    "scripts.txt",
                    50,
                    code -> {
                        Outcome cell = ofCell(
                                client.call("run_code", "language", "javascript", "restart", true, "code", code));
                        return new Outcome(cell.stdout(), "", cell.exception(), 0);
                    },
                    code -> {
                        String file = code.startsWith("// module") ? "script.mjs" : "script.cjs";
                        client.call("write_file", "path", file, "content", code);
                        JsonObject done = client.call("exec", "command", "node " + file);
                        Matcher error = NODE_ERROR.matcher(done.text("stderr"));
                        String failure = error.find() ? error.group(1) : "an exit code";
                        return new Outcome(
                                done.text("stdout"),
                                "",
                                done.integer("exit_code").orElseThrow() == 0 ? "" : failure,
                                0);
                    });
        }
    }

    private static void compare(String file, int minCount, Runner here, Runner real) throws Exception {
        String manual = Files.readString(Path.of("../docs/cells.md"));
        String[] pieces = Files.readString(Path.of("src/test/resources/differential", file))
                .split("(?m)^----\n", -1);
        assertThat(pieces).hasSizeGreaterThanOrEqualTo(minCount);
        SoftAssertions softly = new SoftAssertions();
        for (String piece : pieces) {
            Matcher differs = DIFFERS.matcher(piece);
            String code = differs.replaceFirst("");
            if (differs.find(0)) {
                softly.assertThat(here.run(code)).as("%s", piece).isNotEqualTo(real.run(code));
                softly.assertThat(manual.contains(differs.group(1)))
                        .as("the docs list %s", piece)
                        .isTrue();
            } else {
                softly.assertThat(here.run(code)).as("%s", piece).isEqualTo(real.run(code));
            }
        }
        softly.assertAll();
    }

    /** ipykernel runs a shell line on a terminal, which adds carriage returns. */
    private static Outcome ofCell(JsonObject fields) {
        return new Outcome(
                fields.text("stdout").replace("\r\n", "\n"),
                fields.text("result"),
                fields.object("exception").text("name"),
                fields.integer("images").orElse(0L));
    }
}
