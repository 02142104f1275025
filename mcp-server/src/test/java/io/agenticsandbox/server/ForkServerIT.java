package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Bubblewrap sandboxes that the fork server starts. Most other tests run on those too. */
class ForkServerIT {
    private static final String DESCRIBE = """
            import os, signal, sys
            print(sorted(sys.modules), sys.path, sys.flags, sys.executable, sorted(os.environ.items()))
            print(os.listdir("/proc/self/fd"), os.getcwd(), os.uname().nodename, sorted(os.listdir("/dev")))
            for pid in ("self", "1"):
                keys = ("Cap", "Uid", "Gid", "Groups", "NoNewPrivs", "Seccomp", "SigIgn", "SigCgt", "Umask")
                print([row for row in open(f"/proc/{pid}/status") if row.startswith(keys)])
            for name in ("limits", "oom_score_adj", "cgroup", "net/if_inet6"):
                print(os.popen("cat /proc/self/" + name).read())
            print(sorted(row.split()[4:6] for row in open("/proc/self/mountinfo") if " /proc/" not in row))
            print(os.popen("sudo grep Cap /proc/self/status").read())""";

    /** A forked agent has the fork server's command line. */
    private static final String IS_FORKED = "b'-I' not in open('/proc/1/cmdline', 'rb').read().split(b'\\0')";

    @TempDir
    Path state;

    @Test
    void aForkedSandboxIsTheSameAsOneThatBwrapStarts() throws Exception {
        List<String> descriptions = new ArrayList<>();
        for (boolean isCold : List.of(false, true)) {
            try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0", "--cold-boot=" + isCold)) {
                descriptions.add(client.call("run_code", "code", DESCRIBE).text("stdout"));
                assertThat(client.python(IS_FORKED)).as(client.server().log()).isEqualTo(isCold ? "False" : "True");
            }
        }
        assertThat(descriptions.getFirst())
                .contains("NoNewPrivs:\\t1", "Seccomp:\\t2")
                .isEqualTo(descriptions.getLast());
    }

    @Test
    void programsDoNotInheritTheSignalsThatTheServerIgnores() throws Exception {
        Runtimes.require("bubblewrap");
        String code =
                "import signal; print([one.name for one in signal.Signals if signal.getsignal(one) == signal.SIG_IGN])";
        for (String coldBoot : List.of("--cold-boot=false", "--cold-boot=true")) {
            String flags = " --runtime bubblewrap --state-dir \"$1\" " + coldBoot;
            for (String call :
                    List.of("echo \"$2\" | \"$0\" run -" + flags, "\"$0\" exec" + flags + " -- python3 -c \"$2\"")) {
                Command.Outcome outcome = Command.run(
                        "sh", "-c", "trap '' HUP INT QUIT USR1; " + call, Command.LAUNCHER, state.toString(), code);
                assertThat(outcome.stdout()).as(outcome.toString()).isEqualTo("['SIGPIPE', 'SIGXFSZ']\n");
            }
        }
    }

    @Test
    void eachSandboxHasItsOwnRandomNumbersAndNamespaces() throws Exception {
        String code = """
                import os, random, uuid, numpy
                spaces = [os.readlink("/proc/self/ns/" + name) for name in "cgroup ipc mnt net pid user uts".split()]
                print(random.random(), numpy.random.random(), uuid.uuid4(), *spaces)""";
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            List<String> values = new ArrayList<>();
            for (String name : List.of("a", "b", "c")) {
                values.addAll(List.of(client.call("run_code", "sandbox", name, "code", code)
                        .text("stdout")
                        .strip()
                        .split(" ")));
            }
            assertThat(values).hasSize(30).doesNotHaveDuplicates();
        }
    }

    @Test
    void childrenStartWithPandasOnlyIfTheyWouldImportTheSame() throws Exception {
        String isPreloaded = "import sandbox_runner.preloaded as preloaded; bool(preloaded._origins)";
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.python("import numpy, pandas; frame = pandas.DataFrame({'n': range(300_000)})");
            assertThat(inChild(client, isPreloaded)).isEqualTo("True");
            assertThat(inChild(client, "int(frame.n.sum()), pandas.get_option('display.width')"))
                    .isEqualTo("(44999850000, 250)");
            assertThat(inChild(client, "numpy.random.random()")).isNotEqualTo(inChild(client, "numpy.random.random()"));

            List<String> changes = List.of(
                    "echo 'import sys; sys.mark = 1' | sudo tee -a /usr/lib/python3/dist-packages/pandas/errors/__init__.py",
                    "cp -r /usr/lib/python3/dist-packages/dateutil .; echo 'import sys; sys.mark = 1' >>dateutil/__init__.py");
            client.call("checkpoint", "action", "save");
            for (String change : changes) {
                client.shell(change);
                assertThat(inChild(client, "import sys; sys.mark, len(frame)"))
                        .as(change)
                        .isEqualTo("(1, 300000)");
                client.call("checkpoint", "action", "restore", "name", "1");
            }
            client.python("import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'");
            assertThat(inChild(client, isPreloaded)).isEqualTo("False");
        }
    }

    @Test
    void theAgentImportsNothingThatTheSandboxCanWrite() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            // A terminal and a change to the system make the agent import these two.
            client.shell("""
                    for folder in $(python3 -m site --user-site) $PYTHONPATH /usr/lib/python3.*; do
                      sudo mkdir -p $folder; sudo rm -rf $folder/json
                      echo 'raise SystemExit' | sudo tee $folder/termios.py $folder/json.py
                    done""");
            assertThat(client.call("exec", "command", "echo alive", "tty", true).text("stdout"))
                    .isEqualTo("alive\n");
            assertThat(client.call("spawn_child", "command", "echo child").toString())
                    .contains("child\\n");
        }
    }

    @Test
    void sandboxesOutliveTheForkServerAndItIsStartedAgain() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.python("kept = 42");
            ProcessHandle forkServer = client.server()
                    .process()
                    .children()
                    .filter(process -> process.info().command().orElse("").endsWith("bwrap"))
                    .flatMap(ProcessHandle::children)
                    .findFirst()
                    .orElseThrow();
            forkServer.destroyForcibly();
            assertThat(client.python("kept")).isEqualTo("42");
            Eventually.holds(() -> assertThat(client.call("run_code", "ephemeral", true, "code", IS_FORKED)
                            .text("result"))
                    .isEqualTo("True"));
        }
    }

    @Test
    void aNodeThatThePoolStartedGivesWayToTheUsersOwn() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "1", "--max-pool", "0")) {
            client.call("run_code", "language", "javascript", "code", "1");
            for (String name : List.of("older", "installs", "plain")) {
                client.call("create_sandbox", "name", name);
            }
            Eventually.holds(() -> assertThat(client.call("exec", "sandbox", "plain", "command", "cat /proc/*/comm")
                            .text("stdout"))
                    .contains("node"));
            client.call("exec", "sandbox", "installs", "command", """
                    mkdir -p ~/.local/bin; printf '#!/bin/sh\\nOWN=yes exec %s "$@"' $(command -v node) >~/node
                    install ~/node ~/.local/bin""");
            client.call("create_sandbox", "name", "sets", "env", Map.of("NODE_OPTIONS", "--title=own"));
            assertThat(client.call(
                                    "run_code",
                                    "sandbox",
                                    "installs",
                                    "language",
                                    "javascript",
                                    "code",
                                    "process.env.OWN")
                            .text("result"))
                    .isEqualTo("'yes'");
            assertThat(client.call("run_code", "sandbox", "sets", "language", "javascript", "code", "process.title")
                            .text("result"))
                    .isEqualTo("'own'");
        }
    }

    private static String inChild(StdioClient client, String code) throws Exception {
        JsonObject child = client.call("spawn_child", "inherit", "state", "ephemeral", true, "code", code)
                .objects("children")
                .getFirst();
        assertThat(child.has("result")).as(child.toString()).isTrue();
        return child.text("result");
    }
}
