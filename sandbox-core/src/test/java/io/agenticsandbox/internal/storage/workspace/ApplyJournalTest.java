package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.os.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ApplyJournalTest {
    /** Every kind of change, among them a file that becomes a folder and a folder that becomes a file. */
    private static final List<Difference> CHANGES = List.of(
            change("added/deep/file", false, true),
            change("edited", true, true),
            change("gone/deep/file", true, false),
            change("link", true, true),
            change("src/edited", true, true),
            change("was-file", true, false),
            change("was-file/inner", false, true),
            change("was-folder", false, true),
            change("was-folder/inner", true, false),
            change("z-last", true, true));

    /** No handler runs for it, as after SIGKILL. */
    private static final class Crash extends Error {
        private static final long serialVersionUID = 1;
    }

    @TempDir
    Path top;

    private Path root;
    private Path state;
    private Map<String, String> before;
    private Map<String, String> after;

    @BeforeEach
    void learnBothOutcomes() throws Exception {
        newProject();
        before = snapshot();
        apply(() -> {});
        after = snapshot();
        newProject();
    }

    @Test
    void anApplyWritesEveryKindOfChange() {
        assertThat(after.keySet())
                .containsExactly(
                        "",
                        "added",
                        "added/deep",
                        "added/deep/file",
                        "edited",
                        "link",
                        "src",
                        "src/edited",
                        "was-file",
                        "was-file/inner",
                        "was-folder",
                        "z-last");
        assertThat(after.values()).noneMatch(content -> content.contains("old"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFailureAtAnyWriteLeavesAllOrNothing(boolean crash) throws Exception {
        int failAt = 0;
        for (boolean reached = true; reached; failAt++) {
            newProject();
            AtomicInteger left = new AtomicInteger(failAt);
            Throwable failure = catchThrowable(() -> apply(() -> {
                requireNoFileAbsent();
                if (left.getAndDecrement() == 0) {
                    if (crash) {
                        throw new Crash();
                    }
                    throw new IOException("injected");
                }
            }));
            reached = left.get() < 0;
            if (failure != null) {
                assertThat(failure).isInstanceOf(crash ? Crash.class : IOException.class);
                if (!crash) {
                    assertThat(snapshot()).as("write %d", failAt).isEqualTo(before);
                }
            }

            journal(this::requireNoFileAbsent).recover();

            if (failure != null && snapshot().equals(before)) {
                apply(() -> {});
            }
            assertThat(snapshot()).as("write %d", failAt).isEqualTo(after);
            try (Stream<Path> files = Files.walk(state)) {
                assertThat(files.filter(Files::isRegularFile)).allMatch(file -> file.endsWith("project"));
            }
        }
        assertThat(failAt).isGreaterThan(2 * CHANGES.size());
    }

    @Test
    void aRecoveryThatFailsAtAnyWriteCanBeRepeated() throws Exception {
        int failAt = 0;
        for (boolean reached = true; reached; failAt++) {
            newProject();
            crashBeforeTheLastFile();
            AtomicInteger left = new AtomicInteger(failAt);
            Throwable unused = catchThrowable(() -> journal(() -> {
                        if (left.getAndDecrement() == 0) {
                            throw new Crash();
                        }
                    })
                    .recover());
            reached = left.get() < 0;
            requireNoFileAbsent();

            journal(() -> {}).recover();

            assertThat(snapshot()).as("write %d", failAt).isEqualTo(before);
        }
        assertThat(failAt).isGreaterThan(CHANGES.size());
    }

    @Test
    void whatTheUserChangedAfterTheCrashStays() throws Exception {
        crashBeforeTheLastFile();
        List<String> edited = List.of("edited", "added/deep/file", "gone/deep/file", "z-last");
        for (String path : edited) {
            write(path, "own");
        }
        Files.delete(root.resolve("link"));

        journal(() -> {}).recover();

        edited.forEach(path -> assertThat(root.resolve(path)).hasContent("own"));
        assertThat(snapshot()).doesNotContainKey("link");
        assertThat(root.resolve("src/edited")).hasContent("old");
    }

    @Test
    void aRecoveryFollowsNoLink() throws Exception {
        crashBeforeTheLastFile();
        Path outside = Files.move(root.resolve("src"), top.resolve("outside"));
        Files.createSymbolicLink(root.resolve("src"), outside);
        Files.createSymbolicLink(root.resolve("gone"), outside);

        journal(() -> {}).recover();

        assertThat(Folders.list(outside)).containsExactly(outside.resolve("edited"));
        assertThat(outside.resolve("edited")).hasContent("new");
    }

    @Test
    void aRecoveryLeavesARunningApplyAlone() throws Exception {
        journal(() -> {})
                .apply(
                        CHANGES,
                        staging -> {
                            stage(staging);
                            journal(() -> {}).recover();
                        },
                        entry -> true);
        assertThat(snapshot()).isEqualTo(after);
    }

    @Test
    void aFileThatTheUserChangedUndoesTheApply() throws Exception {
        assertThatThrownBy(() -> journal(() -> {})
                        .apply(
                                CHANGES,
                                ApplyJournalTest::stage,
                                entry -> !entry.path().equals("z-last")))
                .hasMessage("the user has changed it");
        assertThat(snapshot()).isEqualTo(before);
    }

    @Test
    @Timeout(120)
    void theNextServerRollsBackWithoutBeingAsked() throws Exception {
        crashBeforeTheLastFile();
        Path journal = Folders.list(state.resolve(ApplyJournal.FOLDER)).getFirst();
        try (WatchService deletions = journal.getFileSystem().newWatchService()) {
            journal.register(deletions, StandardWatchEventKinds.ENTRY_DELETE);
            Project unused = projectWith(state);
            while (Folders.list(journal).size() > 1) {
                WatchKey key = deletions.take();
                key.pollEvents();
                key.reset();
            }
        }
        assertThat(snapshot()).isEqualTo(before);
    }

    @Test
    void aRunningServerRollsBackBeforeItCopiesTheProject() throws Exception {
        Project project = projectWith(state);
        crashBeforeTheLastFile();
        assertThat(copied(project)).contains("gone/deep/file").doesNotContain("added");
        assertThat(snapshot()).isEqualTo(before);
    }

    @Test
    void aStagingFolderWithoutAJournalIsNeitherUsedNorCopied() throws Exception {
        crashBeforeTheLastFile();
        Map<String, String> crashed = snapshot();
        assertThat(copied(projectWith(top.resolve("other-state"))))
                .noneMatch(path -> path.contains(".agentic-sandbox"));
        assertThat(snapshot()).isEqualTo(crashed);
    }

    @ParameterizedTest
    @ValueSource(strings = {"../outside", "/outside", "a/../../outside", ".git/config", ""})
    void aJournalCannotNameAPathOutsideTheProjectsFiles(String path) {
        String stored = "{\"steps\":[{\"action\":\"DELETE\",\"path\":\"" + path + "\"}]}";
        assertThatThrownBy(() -> ApplyPlan.parse(stored.getBytes(UTF_8))).hasMessageContaining("no apply writes");
    }

    private Project projectWith(Path stateDir) {
        return new Project(root, Settings.defaults().withStateDir(stateDir));
    }

    private static List<String> copied(Project project) {
        return project.survey(Long.MAX_VALUE).tree().entries().stream()
                .map(Entry::path)
                .toList();
    }

    private void crashBeforeTheLastFile() {
        assertThatThrownBy(() -> apply(() -> {
                    if (Files.isRegularFile(root.resolve("was-folder"))) {
                        throw new Crash();
                    }
                }))
                .isInstanceOf(Crash.class);
    }

    private void requireNoFileAbsent() {
        for (String path : List.of("edited", "link", "src/edited", "z-last")) {
            assertThat(root.resolve(path)).content().isIn("old", "new");
        }
    }

    private void apply(StagingFolder.WriteHook hook) throws Exception {
        journal(hook).apply(CHANGES, ApplyJournalTest::stage, entry -> true);
    }

    private static void stage(StagingFolder staging) throws IOException {
        for (int index = 0; index < CHANGES.size(); index++) {
            if (CHANGES.get(index).after() != null) {
                Files.writeString(staging.newFile(index), "new");
            }
        }
    }

    private ApplyJournal journal(StagingFolder.WriteHook hook) {
        return new ApplyJournal(root, state, hook);
    }

    private void newProject() throws IOException {
        root = Files.createTempDirectory(top, "project").toRealPath();
        state = Files.createTempDirectory(top, "state");
        for (String path :
                List.of("edited", "gone/deep/file", "src/edited", "was-file", "was-folder/inner", "z-last")) {
            write(path, "old");
        }
        Files.createSymbolicLink(root.resolve("link"), Path.of("edited"));
        Files.setAttribute(root.resolve("gone/deep"), "unix:mode", 0710);
        Files.setAttribute(root.resolve("edited"), "unix:mode", 0750);
    }

    private void write(String path, String content) throws IOException {
        Files.createDirectories(root.resolve(path).getParent());
        Files.writeString(root.resolve(path), content);
    }

    private Map<String, String> snapshot() throws IOException {
        Map<String, String> found = new TreeMap<>();
        try (Stream<Path> paths = Files.walk(root)) {
            for (Path path : paths.toList()) {
                found.put(
                        root.relativize(path).toString(),
                        Files.getAttribute(path, "unix:mode", NOFOLLOW_LINKS)
                                + (Files.isRegularFile(path, NOFOLLOW_LINKS) ? Files.readString(path) : ""));
            }
        }
        return found;
    }

    static Difference change(String path, boolean before, boolean after) {
        Entry entry = new Entry(path, Entry.Kind.FILE, 0644, 3, 0, "");
        return new Difference(path, before ? entry : null, after ? entry : null);
    }
}
