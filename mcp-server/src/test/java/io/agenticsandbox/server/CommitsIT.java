package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.HostProject;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commits between the user's repository and a sandbox's copy. */
class CommitsIT {
    /** Everything in the repository but its objects, and the branches under sandbox/ with their logs. */
    private static final String ALL_ELSE =
            "find . -type f -not -path './.git/objects/*' -not -path '*/refs/heads/sandbox/*' -print0 | sort -z | xargs -0 sha256sum";

    @TempDir
    Path state;

    @TempDir
    Path host;

    private HostProject project;

    @BeforeEach
    void makeProject() throws Exception {
        project = HostProject.in(host);
    }

    @OnEveryRuntime
    void workIsRebasedOnTheUsersCommitAndComesHomeAsABranch(String runtime) throws Exception {
        project.run(
                "git config user.name 'Ada \"Q\" Quill'; echo draft > notes.txt; git add notes.txt; git commit -qm notes; echo edited >> notes.txt");
        try (StdioClient client = project.serve(runtime, state, "--allow-apply")) {
            client.shell("git switch -qc fix/sum; echo two >> a.txt; git commit -qm second a.txt");
            project.run("echo new > b.txt; git add b.txt; git commit -qm users");

            assertThat(client.call("changes", "action", "pull").toString())
                    .contains("git rebase --autostash host/main");
            client.shell("git rebase -q --autostash host/main; test -f b.txt");
            String before = project.run(ALL_ELSE);
            JsonObject branch = client.call("changes", "action", "branch");

            assertThat(branch.text("branch")).isEqualTo("sandbox/fix-sum");
            assertThat(branch.get("commits")).isEqualTo(1);
            assertThat(project.run("git log -2 --format='%s %an' sandbox/fix-sum; git fsck --strict"))
                    .isEqualTo("second Ada \"Q\" Quill\nusers Host\n");
            assertThat(project.run(ALL_ELSE)).isEqualTo(before);
            assertThat(client.call("changes", "action", "branch").get("commits"))
                    .isEqualTo(0);
            client.shell("git commit -q --allow-empty -m third");
            assertThat(client.call("changes", "action", "branch").text("branch"))
                    .isEqualTo("sandbox/fix-sum-2");
            assertThat(project.run("git log -1 --format=%s sandbox/fix-sum")).isEqualTo("second\n");
        }
    }

    @Test
    void aSandboxWithoutCommitsOfItsOwnFollowsTheUser() throws Exception {
        try (StdioClient client = project.serve("bubblewrap", state)) {
            client.shell("echo mine > own.txt");
            project.run("git mv a.txt b.txt; git commit -qm moved; git branch other");

            client.call("changes", "action", "pull");

            assertThat(client.shell("git log -1 --format=%s; git status --short; git branch -r"))
                    .isEqualTo("moved\n?? own.txt\n  host/main\n  host/other\n");
            assertThat(client.refusal("changes", "action", "branch")).contains("Commit first");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"sha1", "sha256"})
    void withoutAllowApplyTheBranchIsABundle(String hash) throws Exception {
        project.run("rm -rf .git; git init -qb main --object-format=" + hash + "; git add -A; git commit -qm first");
        String before = project.run(ALL_ELSE + "; git count-objects -v");
        try (StdioClient client = project.serve("bubblewrap", state)) {
            client.shell("echo two >> a.txt; git commit -qam second");

            String bundle = client.call("changes", "action", "branch").text("host_path");

            assertThat(project.run(ALL_ELSE + "; git count-objects -v")).isEqualTo(before);
            assertThat(project.run(
                            "git fetch -q " + bundle + " sandbox/main:sandbox/main; git show sandbox/main:a.txt"))
                    .isEqualTo("one\ntwo\n");
        }
    }

    @Test
    void largeFilesAndSubmodulesComeHomeWithTheirContent() throws Exception {
        project.run("git clone -q . ../library; git submodule -q add ../library lib; git commit -qm library");
        try (StdioClient client = project.serve("bubblewrap", state, "--allow-apply")) {
            client.shell(
                    "git -C lib commit -q --allow-empty -m inner; git lfs track '*.bin'; echo weights > m.bin; git add -A; git commit -qm outer");

            assertThat(client.call("changes", "action", "branch").toString()).contains("move a submodule");
            client.call("changes", "action", "branch", "paths", List.of("lib"));

            assertThat(
                            project.run(
                                    "cat .git/lfs/objects/*/*/*; git -C lib log -1 --format=%s $(git rev-parse sandbox/main:lib)"))
                    .isEqualTo("weights\ninner\n");
            assertThat(client.refusal("changes", "action", "branch", "paths", List.of("../..")))
                    .contains("invalid_argument");
        }
    }

    @Test
    void aHostileRepositoryRunsNothingAndWritesOnlyItsBranch() throws Exception {
        Path ran = host.resolve("ran");
        project.run(
                "printf '#!/bin/sh\\ntouch " + ran
                        + "\\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/*; git config core.fsmonitor $PWD/.git/hooks/reference-transaction");
        String before = project.run(ALL_ELSE);
        String objects = project.run("find .git/objects -type f | sort");
        try (StdioClient client = project.serve("bubblewrap", state, "--allow-apply")) {
            client.shell("git config core.fsmonitor 'touch " + ran
                    + "'; git config core.hooksPath .; git config core.pager 'touch " + ran + "'");
            String commit =
                    " | git hash-object -w --literally -t tree --stdin | xargs git commit-tree -m x -p main > .git/HEAD";
            String blob = "git rev-parse main:a.txt | perl -ne 'chomp; print pack q(H*), $_'";
            List<String> attacks = new ArrayList<>();
            Stream.of(
                            "100644 .git",
                            "100644 .GIT",
                            "100644 git~1",
                            "100644 .git ",
                            "100644 .g\u200cit",
                            "100644 ..",
                            "100644 a/b",
                            "120000 .gitmodules")
                    .forEach(name -> attacks.add("{ printf '" + name + "\\0'; " + blob + "; }" + commit));
            attacks.add(
                    "printf '[submodule \"../x\"]\\npath=x\\nurl=-u\\n' | git hash-object -w --stdin | xargs printf '100644 blob %s\\t.gitmodules\\n' | git mktree | xargs git commit-tree -m x > .git/HEAD");
            attacks.add(
                    "printf 'tree %s\\nauthor broken\\n\\nx' $(git rev-parse main:) | git hash-object -w --literally -t commit --stdin > .git/HEAD");
            for (String attack : attacks) {
                client.shell(
                        "export GIT_DIR=/tmp/git; rm -rf $GIT_DIR; cp -a .git $GIT_DIR; rm -r $GIT_DIR/objects; ln -s $PWD/.git/objects $GIT_DIR; "
                                + attack);
                assertThat(client.refusal("changes", "action", "branch"))
                        .as(attack)
                        .contains("No branch was made", "fsck error");
            }
            assertThat(project.run("find .git/objects -type f | sort")).isEqualTo(objects);

            for (String name : List.of("-x", "a$(touch${IFS}ran)", "refs/heads/main", "é")) {
                client.shell("git symbolic-ref HEAD 'refs/heads/" + name + "'; git commit -q --allow-empty -m '" + name
                        + "'");
                assertThat(client.call("changes", "action", "branch").text("branch"))
                        .matches("sandbox/\\w[\\w-]*");
            }
        }
        assertThat(ran).doesNotExist();
        assertThat(project.run(ALL_ELSE)).isEqualTo(before);
        assertThat(project.run("git -c core.fsmonitor=false fsck --strict")).isEmpty();
    }
}
