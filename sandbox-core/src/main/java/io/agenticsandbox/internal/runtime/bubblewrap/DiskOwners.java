package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** Chooses the host user that a sandbox's user maps to when the server runs as root. */
final class DiskOwners {
    private static final Duration MAX_CHOWN_TIME = Duration.ofMinutes(30);

    private DiskOwners() {}

    /**
     * A sandbox has a user of its own, unless it must own files that it shares with others: those of a volume, or
     * those that an image gives to the sandbox user. A build sees the base image's own HOME.
     */
    static int choose(Optional<IdRange> ids, MachineConfig config, int own) {
        if (ids.isPresent()) {
            boolean sharesFiles = !config.volumes().isEmpty() || !Image.isOwn(config.image()) || config.builds();
            return sharesFiles ? ids.get().sharedUser() : own;
        }
        return config.volumes().isEmpty()
                ? own
                : SpareUsers.of(config.volumes().getFirst().tenant());
    }

    static int of(Path folder) throws IOException {
        return (int) Files.getAttribute(folder, "unix:uid");
    }

    /**
     * Changes the owner of files that belong to another host id for the sandbox user, as in a disk or volume of format
     * 1.
     */
    static void migrate(Path folder, int user) throws IOException, InterruptedException {
        int former = of(folder);
        if (former != user && SpareUsers.standsForSandboxUser(former)) {
            // chown changes a folder after its content, so an interrupted run is detected and repeated.
            chown("--from=:" + former, ":" + user, folder.toString());
            chown("--from=" + former, Integer.toString(user), folder.toString());
        }
    }

    static void giveAll(Path folder, int user) throws IOException, InterruptedException {
        chown("--", user + ":" + user, folder.toString());
    }

    private static void chown(String option, String owner, String folder) throws IOException, InterruptedException {
        Programs.checkTied(MAX_CHOWN_TIME, "chown", "-hR", option, owner, folder);
    }
}
