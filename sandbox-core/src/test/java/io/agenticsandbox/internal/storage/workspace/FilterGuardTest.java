package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.internal.storage.workspace.ApplyJournalTest.change;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.internal.os.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterGuardTest {
    private static final String POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n";

    @TempDir
    Path root;

    @TempDir
    Path staging;

    @ParameterizedTest
    @CsvSource({
        "version https://git-lfs.github.com/spec/v1, Git LFS",
        "~GITCRYPT~, git-crypt",
        "/annex/objects/SHA256E-s4--00, git-annex",
        "'#$# git-fat 00', git-fat"
    })
    void aKnownStoredFormReplacesOnlyAnotherOne(String start, String filter) throws Exception {
        String stored = start.replace('~', '\0');
        Files.writeString(root.resolve("data"), "real");
        assertThatThrownBy(() -> check(stored + "\nappended", change("data", true, true)))
                .isInstanceOf(RefusedChanges.class)
                .hasMessageContainingAll("data", filter);
        assertThatCode(() -> check("edited", change("data", true, true))).doesNotThrowAnyException();

        Files.writeString(root.resolve("data"), stored);
        assertThatCode(() -> check(stored + "2", change("data", true, true))).doesNotThrowAnyException();
    }

    @ParameterizedTest
    @CsvSource({"sha1, true", "sha1, git gc -q", "sha256, git gc -q"})
    void anyVersionThatAnotherFilterStoredIsRefused(String format, String packing) throws Exception {
        shell("git init -q --object-format=" + format + "; git config filter.upper.clean 'tr a-z A-Z';"
                + " echo '*.up filter=upper' > .gitattributes;"
                + " for v in one two three; do echo $v > a.up; echo plain $v > plain; git add .; git commit -qm $v; done;"
                + " echo unsaved > plain; " + packing);
        for (String stored : List.of("ONE\n", "TWO\n", "THREE\n")) {
            assertThatThrownBy(() -> check(stored, change("a.up", true, true)))
                    .hasMessageContainingAll("a.up", "the filter upper");
        }
        assertThatThrownBy(() -> check("THREE\n", change("moved", false, true), change("a.up", true, false)))
                .hasMessageContaining("moved");
        assertThatCode(() -> {
                    check("four\n", change("a.up", true, true));
                    check("plain one\n", change("plain", true, true));
                })
                .doesNotThrowAnyException();
    }

    @Test
    void aNewPointerIsRefusedWhereItStandsForAFile() throws Exception {
        shell("git init -q; echo '*.bin filter=lfs' > .gitattributes; echo real > a.bin");
        Files.writeString(root.resolve("unfetched.bin"), POINTER);
        assertThatThrownBy(() -> check(POINTER, change("b.bin", false, true))).hasMessageContaining("Git LFS");
        assertThatThrownBy(() -> check(POINTER, change("a.old", false, true), change("a.bin", true, false)))
                .hasMessageContaining("Git LFS");
        assertThatCode(() -> {
                    check(POINTER, change("fixture.txt", false, true));
                    check(POINTER, change("b.bin", false, true), change("unfetched.bin", true, false));
                })
                .doesNotThrowAnyException();
    }

    @ParameterizedTest
    @CsvSource({"a.g, global", "a.x, top", "sub/a.x, sub", "sub/off.x,", "sub/a.l, local", "a.m, macro", "a.txt,"})
    void attributesFollowGitsPrecedence(String path, String filter) throws Exception {
        shell("""
            mkdir sub
            printf '*.g filter=global\\n*.x filter=global\\n' > global
            printf '[attr]secret filter=macro\\n*.x filter=top\\n*.m secret\\n' > .gitattributes
            printf '*.x filter=sub\\n/off.x -filter\\n*.l filter=sub\\n' > sub/.gitattributes
            echo '*.l filter=local' > local""");
        assertThat(new FilterAttributes(root, root.resolve("global"), root.resolve("local")).filterOf(path))
                .isEqualTo(Optional.ofNullable(filter));
    }

    private void check(String content, Difference... changes) throws Exception {
        Path staged = Files.writeString(staging.resolve("new"), content);
        new FilterGuard(root).check(List.of(changes), index -> staged);
    }

    private void shell(String script) throws Exception {
        String setup = "cd \"$0\"; export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a"
                + " EMAIL=a@example.test; ";
        Programs.check(Duration.ofMinutes(1), List.of("sh", "-ec", setup + script, root.toString()), line -> {});
    }
}
