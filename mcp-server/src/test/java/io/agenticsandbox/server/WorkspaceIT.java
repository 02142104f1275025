package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.HostProject;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WorkspaceIT {
    @TempDir
    Path state;

    @TempDir
    Path host;

    private Path project;

    @BeforeEach
    void makeProject() throws Exception {
        project = Files.createDirectory(host.resolve("project"));
        onHost("""
                git init -q; git remote add origin https://ada:canary@example.test/repo.git
                git config http.extraheader 'Authorization: canary'
                printf 'def add(a, b):\\n    return a - b\\n' > sums.py
                printf 'import sums\\nassert sums.add(2, 2) == 4\\n' > check.py
                printf '*.log\\n.env\\nbuild/\\n' > .gitignore; echo canary > .env; mkdir build sub; echo canary > build/out
                echo tracked > kept.log; echo old > 'sub/é.txt'; ln -s sums.py link; chmod +x check.py
                git add -A; git add -f kept.log; git -c user.name=a -c user.email=a@localhost commit -qm first""");
    }

    @OnEveryRuntime
    void aFailingTestIsFixedOnBothSidesAndApplied(String runtime) throws Exception {
        try (StdioClient client = start(runtime, "--allow-apply", "--pool", "0")) {
            assertThat(client.call("exec", "command", "python3 check.py").text("stderr"))
                    .contains("AssertionError");
            assertThat(
                            client.shell(
                                    "git status --short -uno; git log --format=%s; readlink link; test -x check.py; cat kept.log; ! grep -r canary ."))
                    .isEqualTo("first\nsums.py\ntracked\n");
            assertThat(client.call("changes").get("changed")).isEqualTo(0);

            client.call("edit_file", "path", "sums.py", "old_text", "a - b", "new_text", "a + b");
            client.shell(
                    "rm -r sub; mkdir -p new/deep; echo made > new/deep/run; chmod +x new/deep/run; touch kept.log debug.log");
            onHost("echo 'assert sums.add(1, 2) == 3; print(\"both pass\")' >> check.py; rm link");
            Eventually.holds(
                    () -> assertThat(client.call("exec", "command", "true").toString())
                            .contains("check.py", "pull"));
            assertThat(client.call("changes", "action", "pull").get("changed")).isEqualTo(2);
            assertThat(client.shell("python3 check.py; test ! -L link")).isEqualTo("both pass\n");

            Files.writeString(host.resolve("patch"), client.call("changes").text("patch"));
            onHost("git apply --check ../patch");
            assertThat(client.call("changes", "action", "apply").get("changed")).isEqualTo(3);
            assertThat(onHost("python3 -B check.py; test -x new/deep/run; ls -A"))
                    .isEqualTo("both pass\n.env\n.git\n.gitignore\nbuild\ncheck.py\nkept.log\nnew\nsums.py\n");
            assertThat(client.call("changes").toString())
                    .contains("\"changed\":0")
                    .doesNotContain("notices");
        }
    }

    @Test
    void aConflictIsListedChangesNothingAndCanBeSettled() throws Exception {
        try (StdioClient client = start("bubblewrap", "--allow-apply")) {
            client.shell("echo '# mine' >> sums.py; echo new > added");
            onHost("echo '# theirs' >> sums.py");
            assertThat(client.refusal("changes", "action", "apply"))
                    .startsWith("conflict: ")
                    .contains("sums.py");
            assertThat(project.resolve("added")).doesNotExist();
            assertThat(client.call("changes", "action", "pull").strings("conflicts"))
                    .containsExactly("sums.py");

            assertThat(client.shell("tail -1 sums.py; cp /tmp/.host/sums.py .")).isEqualTo("# mine\n");
            assertThat(client.call("changes", "action", "pull").strings("conflicts"))
                    .isEmpty();
            client.shell("echo '# mine' >> sums.py");
            client.call("changes", "action", "apply");
            assertThat(onHost("tail -2 sums.py")).isEqualTo("# theirs\n# mine\n");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "echo x > .mcp.json | denied",
                "mkdir sub/.VSCode; echo x > sub/.VSCode/tasks.json | denied",
                "mkdir .GIT; echo x > .GIT/config | denied",
                "rm .gitignore | denied",
                "mkdir -p .github/.git2; echo x > .github/.git2/x | denied",
                "ln -s /etc/passwd zlink | denied",
                "mkdir -p src/objects src/refs; touch src/HEAD src/objects/x src/refs/x src/config | denied",
                "echo x > hidden | conflict",
                "mkdir zout; echo x > zout/planted | conflict"
            })
    void oneBadChangeKeepsAllFromBeingWritten(String change, String code) throws Exception {
        try (StdioClient client = start("bubblewrap", "--allow-apply", "--allow-apply-path", ".github")) {
            client.shell("echo '# mine' >> sums.py; rm kept.log; mkdir -p a/b; touch a/b/c; " + change);
            // The host has these too, unknown to the sandbox.
            onHost("mkdir ../outside; ln -s ../outside zout; mkfifo hidden");
            String before = onHost("find .. -printf '%p %y %m %s\\n' | grep -v ' d ' | sort; find .. -type d | sort");

            assertThat(client.refusal("changes", "action", "apply")).startsWith(code + ": ");

            assertThat(onHost("find .. -printf '%p %y %m %s\\n' | grep -v ' d ' | sort; find .. -type d | sort"))
                    .isEqualTo(before);
            assertThat(client.call("changes", "action", "apply", "paths", List.of("sums.py"))
                            .get("changed"))
                    .isEqualTo(1);
        }
    }

    @Test
    void applyIsOfferedOnlyWithItsFlag() throws Exception {
        try (StdioClient client = start("bubblewrap")) {
            assertThat(client.request("tools/list", Map.of()).reply().result().toString())
                    .doesNotContain("apply");
            assertThat(client.refusal("changes", "action", "apply"))
                    .startsWith("denied: ")
                    .contains("--allow-apply");
        }
    }

    @Test
    void aPartOfARepositoryKeepsToItsRules() throws Exception {
        onHost("echo canary > sub/.env; echo tracked > sub/kept.log; git add -f sub/kept.log");
        project = project.resolve("sub");
        try (StdioClient client = start("bubblewrap")) {
            assertThat(client.shell("ls -A")).isEqualTo("kept.log\né.txt\n");
        }
    }

    @Test
    void neitherTimesNorPermissionsHideOrInventAChange() throws Exception {
        onHost("echo one > a.conf; echo two > b.conf; touch -d 2020-01-01 *.conf");
        try (StdioClient client = start("bubblewrap", "--allow-apply")) {
            client.shell("mv b.conf a.conf; chmod 644 sub; touch built");
            assertThat(client.refusal("changes", "action", "apply")).startsWith("denied: ");
            client.shell("chmod 755 sub");
            client.call("changes", "action", "apply");
            assertThat(onHost("cat *.conf sub/*")).isEqualTo("two\nold\n");

            onHost("echo edited > sums.py; touch -d 2020-01-01 sums.py; rm -r sub; echo file > sub");
            client.call("changes", "action", "pull");
            assertThat(client.shell("test sums.py -nt built && cat sub")).isEqualTo("file\n");
        }
    }

    @Test
    void aLinkedWorktreeKeepsItsHistory() throws Exception {
        onHost("git worktree add -q -b side ../side; git -C ../side update-index --index-version 4");
        project = host.resolve("side");
        try (StdioClient client = start("bubblewrap")) {
            assertThat(client.shell("git status --short --branch; git log --format=%s; cat kept.log"))
                    .isEqualTo("## side\nfirst\ntracked\n");
        }
    }

    @Test
    void tooLargeAProjectIsRefusedWithItsBiggestFolders() throws Exception {
        onHost("mkdir videos; truncate -s 3G videos/a; truncate -s 9G build/ignored");
        try (StdioClient client = start("bubblewrap")) {
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("too_large: ")
                    .contains("videos/ (3G)", "--max-workspace")
                    .doesNotContain("build/");
        }
    }

    private StdioClient start(String runtime, String... flags) throws Exception {
        return StdioClient.on(
                runtime,
                state,
                Stream.concat(Stream.of("--workspace", project.toString()), Stream.of(flags))
                        .toArray(String[]::new));
    }

    private String onHost(String script) throws Exception {
        return new HostProject(project).run(script);
    }
}
