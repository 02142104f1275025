package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives a sandbox a writable root and a whole range of users. bwrap maps one id by itself, and mounts overlays only
 * from 0.11 on, so a script does both just before bwrap starts.
 *
 * @param syncs false skips the sync of the host's whole file system that unmounting an overlay otherwise waits for
 */
record Overlay(IdRange ids, boolean syncs) {
    /** The folder of a disk that holds the sandbox's changes to its image. */
    static final String UPPER = "system";

    static final String WORK = "work";

    static final Path MERGED = Path.of("/tmp/merged");

    /** With these, bwrap reports its child's id and then waits until the script has mapped the users. */
    static final List<String> BWRAP_OPTIONS = List.of("--info-fd", "7", "--userns-block-fd", "8");

    private static final Logger LOG = LoggerFactory.getLogger(Overlay.class);
    private static final Duration TRIAL_DEADLINE = Duration.ofSeconds(10);

    // bwrap follows links while it makes a mount point, and at that time it still sees the host's files. So whatever
    // is no folder on the way to a mount point is removed first.
    private static final String SET_UP = """
            image=$1 root=$2 options=$3 map=$4
            cd "$0"
            shift 4
            [ -d work ] || install -d -o "$root" -g "$root" system work
            [ ! -d work/work/incompat ] || rm -r work/work/incompat
            mount -n -t overlay -o "lowerdir=$image,upperdir=system,workdir=work,$options" root /tmp/merged
            cd /
            while [ "$1" != -- ]; do
              if [ -L "$1" ] || { [ -e "$1" ] && [ ! -d "$1" ]; }; then rm "$1"; fi
              shift
            done
            shift
            mkfifo /tmp/info /tmp/block
            {
              while read -r line && [ "$line" != "}" ]; do
                case $line in *child-pid*) pid=${line##* } ;; esac
              done
              echo "$map" >"/proc/${pid%,}/uid_map"
              echo "$map" >"/proc/${pid%,}/gid_map"
              echo
            } </tmp/info >/tmp/block &
            exec "$@" 7>/tmp/info 8</tmp/block""";

    private static final String TRIAL = """
            cd "$0"
            mkdir lower system work merged
            mount -n -t overlay -o lowerdir=lower,upperdir=system,workdir=work,userxattr,volatile trial merged
            : >merged/file""";

    /** Empty if this user has one id only, or the state folder cannot hold an overlay. */
    static Optional<Overlay> find(RuntimeContext context) throws IOException, InterruptedException {
        Optional<IdRange> ids = IdRange.find();
        return ids.isPresent() && passes(TRIAL, context, ids.get(), "Sandboxes get a read-only system")
                ? Optional.of(new Overlay(ids.get(), context.settings().durable()))
                : Optional.empty();
    }

    /** Runs a script on an empty folder in a mount namespace of its own. A failure is logged with its consequence. */
    static boolean passes(String script, RuntimeContext context, IdRange ids, String consequence)
            throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory(context.folder().path(), "overlay");
        try {
            List<String> trial = List.of(
                    Programs.require("unshare", "util-linux"), "--mount", "/bin/sh", "-ec", script, folder.toString());
            Programs.check(TRIAL_DEADLINE, ids.asOwner(trial), line -> {});
            return true;
        } catch (IOException | SandboxException e) {
            LOG.info("{}, because an overlay failed: {}", consequence, e.getMessage());
            return false;
        } finally {
            Folders.delete(folder);
        }
    }

    /**
     * The words before the command that starts bwrap. They run as the owner of the ids, in a private /tmp.
     *
     * @param folders where the disk's folders are, by their paths in the guest
     */
    List<String> setUp(
            Path image, Path disk, Map<String, Path> folders, int sandboxUser, Collection<String> mountPoints) {
        List<String> words = new ArrayList<>(List.of(
                "/bin/sh",
                "-ec",
                SET_UP,
                disk.toString(),
                image.toString(),
                Integer.toString(ids.first()),
                options(),
                ids.map(sandboxUser)));
        for (String mountPoint : mountPoints) {
            for (int end = mountPoint.indexOf('/', 1); end > 0; end = mountPoint.indexOf('/', end + 1)) {
                words.add(beforeMounts(mountPoint.substring(0, end), folders));
            }
            words.add(beforeMounts(mountPoint, folders));
        }
        words.add("--");
        return words;
    }

    String options() {
        return "nosuid,nodev,userxattr,index=off" + (syncs ? "" : ",volatile");
    }

    private static String beforeMounts(String path, Map<String, Path> folders) {
        return folders.entrySet().stream()
                .filter(folder -> path.startsWith(folder.getKey() + "/"))
                .map(folder ->
                        folder.getValue() + path.substring(folder.getKey().length()))
                .findFirst()
                .orElse(MERGED + path);
    }
}
