package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UndoIT {
    @TempDir
    Path state;

    @OnEveryRuntime
    void filesGoBackOneChangingCallAtATimeAndVariablesStay(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--undo", "3", "--root", "allow")) {
            client.shell("echo 0 >note");
            client.call("write_file", "path", "note", "content", "1\n");
            client.python("count = 1; open('note', 'w').write('2\\n')");
            client.shell("echo 3 >~/extra; sudo rm /usr/bin/rg");
            client.python("count = 2");
            client.call("read_file", "path", "note");

            assertThat(undo(client)).contains("variables and /tmp did not", "Processes do not go back");
            assertThat(client.shell("cat note; test ! -e ~/extra && test -e /usr/bin/rg"))
                    .isEqualTo("2\n");
            assertThat(client.python("count")).isEqualTo("2");
            undo(client);
            assertThat(client.shell("cat note")).isEqualTo("1\n");
            client.shell("rm note");
            undo(client);
            assertThat(client.shell("cat note")).isEqualTo("1\n");
            undo(client);
            assertThat(client.shell("cat note")).isEqualTo("0\n");
            assertThat(client.refusal("checkpoint", "action", "undo")).contains("nothing to undo");
        }
    }

    @Test
    void aRestoreAndTheFirstCallCanBeUndoneAndNothingIsLeftBehind() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--undo", "5", "--pool", "0")) {
            String sandbox = client.call("exec", "command", "head -c 24M /dev/urandom >ballast")
                    .text("sandbox");
            client.call("checkpoint", "action", "save");
            client.shell("echo work >note");
            client.call("checkpoint", "action", "restore", "name", "1");
            for (String expected : List.of("ballast\nnote\n", "ballast\n", "")) {
                undo(client);
                assertThat(client.shell("ls")).isEqualTo(expected);
            }
            client.call("delete_sandbox", "sandbox", sandbox);
            Eventually.holds(() -> {
                assertThat(state.resolve("disks")).isEmptyDirectory();
                assertThat(state.resolve("layers")).isEmptyDirectory();
            });
        }
    }

    @Test
    void variablesThatNeedTheUndoneFilesAreReportedAsGone() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--undo", "1")) {
            client.shell("echo 'class Model: pass' >model.py");
            client.shell("true");
            client.python("import sys; sys.dont_write_bytecode = True; import model; made = model.Model()");
            assertThat(undo(client)).contains("could not be loaded", "made (ModuleNotFoundError");
            assertThat(client.shell("ls")).isEmpty();
        }
    }

    @Test
    void withoutTheFlagTheRefusalNamesIt() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            assertThat(client.refusal("checkpoint", "action", "undo")).contains("--undo");
        }
    }

    private static String undo(Client client) throws Exception {
        return client.call("checkpoint", "action", "undo").strings("notices").toString();
    }
}
