package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageCache;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a build a writable root: an overlay where bwrap and the kernel have them, and otherwise a whole copy. */
final class BuildDisks {
    /** Under a root server. It is the same for all builds, so that they can share what lies under their overlays. */
    static final int USER = SpareUsers.of(":build");

    private static final Logger LOG = LoggerFactory.getLogger(BuildDisks.class);
    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(30);
    private static final Duration TRIAL_DEADLINE = Duration.ofSeconds(30);

    private BuildDisks() {}

    static FolderDisk create(RuntimeContext context, Launcher launcher, MachineConfig config)
            throws IOException, InterruptedException {
        Image image = context.image(config.image());
        if (launcher.options().contains("--overlay-src")) {
            RootMounts under = RootMounts.ofImage(Platform.isRoot() ? ownedCopy(context, image) : image.folder());
            if (works(FolderDisk.create(context, launcher.withOverlay(), under, config))) {
                return FolderDisk.create(context, launcher.withOverlay(), under, config);
            }
        }
        return FolderDisk.create(context, launcher, RootMounts.ofImage(image.folder()), config);
    }

    static void copy(Path folder, Path copy) throws IOException, InterruptedException {
        Programs.checkTied(MAX_COPY_TIME, "cp", "-a", "--reflink=auto", folder.toString(), copy.toString());
        if (Platform.isRoot()) {
            Programs.checkTied(MAX_COPY_TIME, "chown", "-hR", USER + ":" + USER, copy.toString());
        }
    }

    private static boolean works(FolderDisk trial) throws IOException, InterruptedException {
        try {
            trial.runOnce(List.of("python3", "-I", "-S", "-B", "-c", ""), TRIAL_DEADLINE);
            return true;
        } catch (IOException e) {
            LOG.info("A build copies its base, because an overlay failed: {}", e.getMessage());
            return false;
        } finally {
            Threads.finish(trial::delete);
        }
    }

    /** An overlay cannot change the files of an id that its namespace lacks, and the image's are root's. */
    private static Path ownedCopy(RuntimeContext context, Image image) throws IOException, InterruptedException {
        Path owned = image.folderForBuilds();
        if (!Files.exists(owned)) {
            Path partial = context.folder().createPartialIn(ImageCache.folderIn(image.cacheDir()));
            try {
                copy(image.folder(), partial.resolve("root"));
                Files.move(partial.resolve("root"), owned, StandardCopyOption.ATOMIC_MOVE);
            } catch (IOException e) {
                // Another build may have been quicker.
                if (!Files.exists(owned)) {
                    throw e;
                }
            } finally {
                Threads.finish(() -> Folders.delete(partial));
            }
        }
        return owned;
    }
}
