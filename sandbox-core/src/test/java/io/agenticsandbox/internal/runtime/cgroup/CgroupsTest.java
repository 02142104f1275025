package io.agenticsandbox.internal.runtime.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.internal.os.ServerFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On folders that stand for the kernel's, because a host has only one of the two versions. */
class CgroupsTest {
    @TempDir
    Path mount;

    @TempDir
    Path state;

    @Test
    void versionTwoUsesTheNearestAncestorThatDelegates() throws Exception {
        Files.createFile(mount.resolve("cgroup.controllers"));
        Path user = Files.createDirectories(mount.resolve("user/app.scope")).getParent();
        Files.writeString(user.resolve("cgroup.subtree_control"), "memory pids\n");
        Files.createFile(user.resolve("cgroup.procs"));

        Cgroups cgroups = Cgroups.discover(mount, "0::/user/app.scope");

        assertThat(cgroups.controls("cpu")).isFalse();
        try (ServerFolder owner = ServerFolder.create(state)) {
            Path made = cgroups.create(owner, 1, 1234, 56)
                    .counterFiles()
                    .get("memory.events")
                    .getParent();
            assertThat(made).hasParentRaw(user);
            assertThat(made.resolve("memory.max")).hasContent("1234");
            assertThat(made.resolve("pids.max")).hasContent("56");
        }
    }

    @Test
    void whatTheHostDoesNotGrantIsNotClaimed() throws IOException {
        Files.createDirectories(mount.resolve("pids/job"));
        Cgroups cgroups = Cgroups.discover(mount, "2:pids:/job\n1:memory:/job");
        assertThat(cgroups.controls("pids")).isTrue();
        assertThat(cgroups.controls("memory")).isFalse();
    }

    @Test
    void aDelegatedUnitGetsALeafAndTheControllersThatItOffers() throws IOException {
        Files.writeString(mount.resolve("cgroup.controllers"), "io memory pids\n");
        Files.writeString(mount.resolve("cgroup.procs"), "42\n");

        Systemd.enableControllers(mount, List.of("memory", "pids", "cpu"));

        assertThat(mount.resolve(Systemd.LEAF).resolve("cgroup.procs")).hasContent("42");
        assertThat(mount.resolve("cgroup.subtree_control")).hasContent("+memory +pids");
    }

    @ParameterizedTest
    @CsvSource({
        "user.slice/user-1000.slice/session-3.scope, true",
        "user.slice/user-1000.slice/user@1000.service/app.slice/app-code@1.service, true",
        "user.slice/user-1000.slice/user@1000.service/app.slice/backup.service, false",
        "system.slice/agentic-sandbox.service, false",
        "system.slice/run-r1.scope, false"
    })
    void theServerLeavesOnlyALoginOrAnApplication(Path cgroup, boolean leaves) {
        assertThat(Systemd.isLoginOrApplication(cgroup)).isEqualTo(leaves);
    }
}
