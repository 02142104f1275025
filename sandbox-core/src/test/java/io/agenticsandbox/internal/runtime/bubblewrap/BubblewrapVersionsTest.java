package io.agenticsandbox.internal.runtime.bubblewrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BubblewrapVersionsTest {
    private static final MachineConfig CONFIG =
            MachineConfig.defaultOf(Settings.defaults()).withSize(1, 256L << 20, 16L << 20);

    @TempDir
    Path state;

    @Test
    void version06GetsNoNewerOptionAndItsLimitsSaySo() throws Exception {
        Launcher launcher = having();

        assertThat(commandOf(launcher)).doesNotContain("--size", "--disable-userns");
        assertThat(launcher.limits().get("memory")).contains("/dev/shm needs bubblewrap 0.7");
    }

    @Test
    void version07BoundsSharedMemory() throws Exception {
        Launcher launcher = having("--size");

        assertThat(commandOf(launcher))
                .containsSequence("--size", "134217728", "--perms", "1777", "--tmpfs", "/dev/shm")
                .doesNotContain("--disable-userns");
        assertThat(launcher.limits()).containsEntry("memory", "for each process only (rlimit)");
    }

    @Test
    void version08AlsoDisablesUserNamespaces() throws Exception {
        assertThat(commandOf(having("--size", "--disable-userns"))).contains("--size", "--disable-userns");
    }

    @Test
    void aSetuidProgramIsNamedAsTheCause() {
        assertThat(BubblewrapRuntime.remedyFor("bwrap: The --size option is not permitted in setuid mode"))
                .startsWith("bwrap is setuid");
    }

    private static Launcher having(String... options) {
        return new Launcher("bwrap", Set.of(options), Path.of("seccomp.bpf"), Cgroups.none(), false, Optional.empty());
    }

    private List<String> commandOf(Launcher launcher) throws Exception {
        try (ServerFolder owner = ServerFolder.create(state)) {
            return launcher.command(
                    new SandboxRoot(
                            Image.own("base", null, state),
                            new RootMounts(false, List.of(), Path.of("/image")),
                            Optional.empty()),
                    List.of(),
                    Path.of("/disk"),
                    Optional.empty(),
                    OptionalInt.empty(),
                    Cgroups.none().create(owner, 1, CONFIG.memoryBytes(), 1),
                    CONFIG,
                    List.of("true"));
        }
    }
}
