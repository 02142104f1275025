package io.agenticsandbox.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import io.agenticsandbox.server.cli.Main;
import io.agenticsandbox.server.client.ServerCommand;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The benchmark writes to the state folder itself, so a change of the stored format can break it. */
@Slow
class StoredBenchmarksIT {
    @Test
    void theServerAcceptsTheCopiedSandboxes(@TempDir Path state) throws Exception {
        Runtimes.require("bubblewrap");
        BenchContext bench = new BenchContext(
                new ServerCommand(Main.class, List.of("--runtime=bubblewrap")),
                new Baselines(Settings.defaults().withStateDir(state), progress -> {}),
                RuntimeKind.BUBBLEWRAP,
                1,
                Optional.empty());
        assertThat(StoredBenchmarks.measure(25, "with 25", bench)).hasSize(4).allMatch(Comparison::hasBaseline);
    }
}
