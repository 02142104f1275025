package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** Many lifetimes under faults, with no wrong answer, hang or leak. docs/soak.md has the method and the sizes. */
@Slow
class SoakIT {
    private static final long SEED = Long.getLong("soak.seed", 1);
    private static final int CALM_LIFETIMES = 20;

    @TempDir
    Path folder;

    @Test
    void onBubblewrap() throws Exception {
        int lifetimes = Integer.getInteger("soak.bubblewrap", 200);
        try (StateDisk disk = mountDisk()) {
            Runtimes.require("bubblewrap");
            soak("bubblewrap", lifetimes, disk, Optional.empty());
        }
    }

    @Test
    @EnabledIfSystemProperty(
            named = "soak.docker",
            matches = "[1-9]\\d*",
            disabledReason = "An engine of its own is too slow for the short run.")
    void onADockerEngineOfItsOwn() throws Exception {
        try (StateDisk disk = mountDisk();
                Engine engine = new Engine(disk)) {
            engine.importImage();
            soak("docker", Integer.getInteger("soak.docker", 0), disk, Optional.of(engine));
        }
    }

    private StateDisk mountDisk() throws IOException {
        // A server that is root runs sandboxes as other users, who must reach their disks.
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        return new StateDisk(folder.resolve("disk"));
    }

    private static void soak(String runtime, int lifetimes, StateDisk disk, Optional<Engine> engine) throws Exception {
        Tally tally = new Tally();
        Set<Faults.Kind> kinds = EnumSet.allOf(Faults.Kind.class);
        if (engine.isEmpty()) {
            kinds.remove(Faults.Kind.ENGINE_KILLED);
        }
        Service service = new Service(runtime, disk, engine);
        try (service) {
            Crowd crowd = new Crowd(new Calls(service, tally), SEED);
            Faults faults = new Faults(service, disk, engine, crowd, tally, new Random(SEED));
            crowd.playCalmly(CALM_LIFETIMES);
            Census before = Census.atRest(service);
            System.out.println(runtime + " before: " + before);

            // A new server has a new heap, so the first one must last for most of the run.
            Set<Faults.Kind> survivable = EnumSet.copyOf(kinds);
            survivable.remove(Faults.Kind.SERVER_KILLED);
            faults.storm(lifetimes * 3 / 4 - tally.lifetimes(), survivable);
            tally.check("leak", () -> assertRecovers(service, crowd, before, runtime + " after one server's faults: "));

            faults.storm(lifetimes - tally.lifetimes(), kinds);
            tally.check("leak", () -> assertRecovers(service, crowd, before, runtime + " after server crashes: "));
        } finally {
            System.out.println(runtime + " with seed " + SEED + ": " + tally);
        }
        assertThat(tally.failures()).isEmpty();
        Eventually.holds(() -> assertThat(service.resources())
                .allSatisfy((kind, left) -> assertThat(left).as(kind).isEmpty()));
        assertThat(tally.count(Story.VANISHED)).isPositive();
    }

    private static void assertRecovers(Service service, Crowd crowd, Census before, String label) throws Exception {
        crowd.playCalmly(CALM_LIFETIMES);
        Eventually.holds(() -> {
            Census after = Census.atRest(service);
            System.out.println(label + after);
            after.assertNoMoreThan(before);
        });
    }
}
