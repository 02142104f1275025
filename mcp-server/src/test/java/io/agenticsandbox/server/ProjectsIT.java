package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.HostProject;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The kinds of repository that users have, and the choice of what goes in and out. */
class ProjectsIT {
    private static final String STATUS =
            "git status --short --branch; git log --format=%s; git submodule status --recursive";

    @TempDir
    Path state;

    @TempDir
    Path host;

    private HostProject project;

    @BeforeEach
    void makeProject() throws Exception {
        project = HostProject.in(host);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "git clone -q --shared . ../middle; git clone -q --shared ../middle ../copy",
                "git gc -q; git clone -q --reference . file://$PWD ../copy",
                "git clone -q --depth 1 file://$PWD ../copy",
                "git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../copy",
                "git worktree add -q ../copy; git -C ../copy sparse-checkout set one",
                "git clone -q . ../inner; git clone -q . ../outer; (cd ../outer; git submodule -q add $PWD/../inner; git commit -qm nest); git submodule -q add ../outer; git commit -qm add; git clone -q --recursive . ../copy; echo edit >> ../copy/outer/inner/a.txt"
            })
    void gitInsideAgreesWithTheHostAndItsCommitsComeHome(String makeCopy) throws Exception {
        project.run("mkdir one two; echo 1 > one/f; echo 2 > two/f; git add -A; git commit -qm second; " + makeCopy);
        HostProject copy = project.beside("copy");
        copy.run("echo edit >> a.txt; echo new > untracked");
        try (StdioClient client = copy.serve("bubblewrap", state, "--allow-apply")) {
            assertThat(client.shell(STATUS)).isEqualTo(copy.run(STATUS));
            assertThat(client.call("changes").get("changed")).isEqualTo(0);

            client.shell("git commit -qm inside a.txt");

            assertThat(copy.run("git show "
                            + client.call("changes", "action", "branch").text("branch") + ":a.txt"))
                    .isEqualTo("one\nedit\n");
        }
    }

    @Test
    void hardLinksAndDecomposedNamesStayOneFile() throws Exception {
        project.run(
                "mkdir é; echo old > é/é; ln a.txt twin; git add -A; git commit -qm more; git config core.precomposeunicode true; mv é/é é/e\u0301; mv é e\u0301");
        try (StdioClient client = project.serve("bubblewrap", state, "--allow-apply")) {
            assertThat(client.shell(
                            "git status --short; echo two >> a.txt; cat twin; echo new > é/é; echo added > é/b"))
                    .isEqualTo("one\ntwo\n");
            assertThat(client.call("changes").text("patch")).contains("-old\n+new\n");

            assertThat(client.call("changes", "action", "apply").get("changed")).isEqualTo(4);

            assertThat(project.run("test ! -e é; cat e\u0301/*")).isEqualTo("added\nnew\n");
            assertThat(client.call("changes", "action", "pull").get("changed")).isEqualTo(0);
        }
    }

    @Test
    void aPartialApplyWritesWhatItMayAndLosesNothing() throws Exception {
        project.run("echo 'only copy' > renamed; echo base > both; mkdir folder; echo 12 > folder/f");
        try (StdioClient client = project.serve("bubblewrap", state, "--allow-apply")) {
            client.shell(
                    "echo two >> a.txt; mv renamed .renamed; echo mine > both; rm -r folder; ln -s /etc folder; mkdir -p bare/{objects,refs}; touch bare/{HEAD,objects/a,refs/a}");
            assertThat(client.refusal("changes", "action", "apply")).contains("Nothing was written", "`partial`");
            project.run("echo theirs > both");

            JsonObject applied = client.call("changes", "action", "apply", "partial", true);

            assertThat(applied.objects("files"))
                    .extracting(file -> file.text("path"))
                    .containsExactly("a.txt");
            assertThat(applied.strings("conflicts")).containsExactly("both");
            assertThat(applied.objects("skipped"))
                    .extracting(file -> file.text("path"))
                    .containsExactlyInAnyOrder(
                            ".renamed", "renamed", "folder", "folder/f", "bare/HEAD", "bare/objects/a", "bare/refs/a");
            assertThat(project.run("cat a.txt renamed both folder/f; ls"))
                    .isEqualTo("one\ntwo\nonly copy\ntheirs\n12\na.txt\nboth\nfolder\nrenamed\n");
        }
    }

    @Test
    void anIgnoredPathIsExplainedUnlessItIsIncluded() throws Exception {
        project.run(
                "printf 'out/\\n*.log\\n' > .gitignore; mkdir -p out/data; touch out/data/a.csv out/secret a.log b.log");
        try (StdioClient client = project.serve(
                "bubblewrap",
                state,
                "--allow-apply",
                "--workspace-include",
                "out/data/",
                "--workspace-include",
                "a.*")) {
            assertThat(client.shell("find out *.log -type f; echo 1 > out/data/b.csv; echo 1 > out/other"))
                    .isEqualTo("out/data/a.csv\na.log\n");

            JsonObject applied = client.call("changes", "action", "apply", "paths", List.of("out/data", "out/other"));

            assertThat(applied.strings("notices"))
                    .singleElement()
                    .asString()
                    .contains("ignores", "out/other")
                    .doesNotContain("out/data");
            assertThat(project.run("ls out out/data")).isEqualTo("out:\ndata\nsecret\n\nout/data:\na.csv\nb.csv\n");
        }
    }

    @Test
    void aLargeProjectMissesNoEditInAFolderThatItHasSeenBefore() throws Exception {
        project.run("echo '*.log' > .gitignore; for n in $(seq 21); do mkdir d$n; (cd d$n; seq 100 | split -l1); done");
        try (StdioClient client = project.serve("bubblewrap", state, "--allow-apply")) {
            client.python("import mmap, os; mapped = mmap.mmap(os.open('d5/xaa', 2), 0); mapped[0:1] = b'1'");
            client.shell("touch d6/a.log");
            assertThat(client.call("changes").get("changed")).isEqualTo(0);

            client.python("mapped[0:1] = b'9'");
            client.shell(
                    "cp -p d1/xaa /tmp/old; echo 7 > d1/xaa; touch -r /tmp/old d1/xaa; rm d2/xab; echo other > d3/xaa; mv d3 d; mv d4 d3; mv d d4");
            project.run("rm .gitignore");

            for (int round = 0; round < 2; round++) {
                assertThat(client.call("changes").objects("files"))
                        .extracting(file -> file.text("path"))
                        .containsExactly("d1/xaa", "d2/xab", "d4/xaa", "d5/xaa", "d6/a.log");
            }
        }
    }

    @OnEveryRuntime
    void aReviewerWritesOnlyItsReport(String runtime) throws Exception {
        Path config = Files.writeString(
                host.resolve("config.yaml"),
                "profiles:\n  reviewer: {writableFolders: [report]}\n  wider: {writableFolders: [report, src]}\n");
        String tries =
                "for try in 'echo x >> a.txt' 'rm a.txt' 'mv a.txt report' 'touch new' 'truncate -s0 a.txt' 'ln a.txt report/l' 'sudo rm a.txt'; do ! sh -c \"$try\" 2>/dev/null || echo $try; done";
        try (StdioClient client = project.serve(runtime, state, "--allow-apply", "--config", config.toString())) {
            client.call("create_sandbox", "name", "r", "profile", "reviewer");
            client.call(
                    "run_code",
                    "sandbox",
                    "r",
                    "code",
                    "open('report/notes', 'w').write(open('a.txt').read()); open('/tmp/a', 'w')");
            client.call("checkpoint", "sandbox", "r", "action", "save", "name", "one");
            client.call("checkpoint", "sandbox", "r", "action", "restore", "name", "one");

            assertThat(client.call(
                                    "exec",
                                    "sandbox",
                                    "r",
                                    "command",
                                    tries + "; echo two >> report/notes; git status --short")
                            .text("stdout"))
                    .isEqualTo("?? report/\n");
            assertThat(client.call("run_code", "sandbox", "r", "code", "open('a.txt', 'w')")
                            .object("exception")
                            .text("name"))
                    .isEqualTo("PermissionError");
            assertThat(client.refusal("write_file", "sandbox", "r", "path", "report/../a.txt", "content", "x"))
                    .contains("read-only", "/workspace/report");
            assertThat(client.call("spawn_child", "sandbox", "r", "command", tries + "; cat a.txt")
                            .objects("children")
                            .getFirst()
                            .text("stdout"))
                    .isEqualTo("one\n");
            assertThat(client.refusal("spawn_child", "sandbox", "r", "profile", "wider"))
                    .contains("denied", "src");
            client.call("exec", "sandbox", "r", "command", "chmod +x a.txt");
            assertThat(client.call("changes", "sandbox", "r", "action", "apply", "partial", true)
                            .objects("skipped"))
                    .singleElement()
                    .asString()
                    .contains("a.txt", "writable folders");
            assertThat(project.run("cat report/notes")).isEqualTo("one\ntwo\n");
        }
    }

    @Test
    void withKeepTheWorkSurvivesARestart() throws Exception {
        try (StdioClient client = project.serve("bubblewrap", state)) {
            assertThat(client.refusal("changes", "action", "apply")).contains("--allow-apply", "--keep");
        }
        try (StdioClient client = project.serve("bubblewrap", state, "--keep")) {
            client.shell("echo two >> a.txt");
            client.call("exec", "sandbox", "named", "command", "echo kept > ~/f");
            assertThat(client.refusal("changes", "action", "apply")).doesNotContain("--keep");
        }
        project.run("git clone -q . ../other");
        try (StdioClient client = project.beside("other").serve("bubblewrap", state, "--keep")) {
            assertThat(client.shell("cat a.txt")).isEqualTo("one\n");
        }
        try (StdioClient client = project.serve("bubblewrap", state, "--keep", "--allow-apply")) {
            client.call("changes", "action", "apply");
            assertThat(project.run("cat a.txt")).isEqualTo("one\ntwo\n");
            assertThat(client.call("exec", "sandbox", "named", "command", "cat ~/f")
                            .text("stdout"))
                    .isEqualTo("kept\n");
        }
    }
}
