package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Mounts an {@link UnpackedLayer} for a bubblewrap sandbox.
 *
 * <p>It needs a root server. An overlay that an ordinary user mounts cannot rename a folder of its lower layer, and
 * programs such as git do not expect that error.
 *
 * @param syncs as for {@link Overlay}
 */
record LayerMount(SharedLayer layer, boolean syncs) {

    static final Path STAGED = Path.of("/tmp/layer");
    static final Path MERGED = Path.of("/tmp/files");

    private static final String SET_UP = """
            cd "$0"
            [ -d files-work ] || install -d -m 755 files files-work
            [ ! -d files-work/work/incompat ] || rm -r files-work/work/incompat
            mount -n -t overlay -o "lowerdir=/tmp/layer,upperdir=files,workdir=files-work,$1" files /tmp/files
            shift
            exec "$@\"""";
    private static final String TRIAL = """
            cd "$0"
            mkdir -p lower/old files work merged
            : >lower/old/file
            mount -n -t overlay -o lowerdir=lower,upperdir=files,workdir=work,%s trial merged
            mv merged/old merged/new
            [ ! -e files/new/file ]""".formatted(UnpackedLayer.overlayOptions(false));

    static boolean isSupported(RuntimeContext context, IdRange ids) throws IOException, InterruptedException {
        return Platform.isRoot() && Overlay.passes(TRIAL, context, ids, "Forks copy their files");
    }

    UnpackedLayer unpacked() {
        return new UnpackedLayer(layer, "unpacked");
    }

    Path folder() {
        return unpacked().folder();
    }

    /** The words before the command that mounts the root. They run in a private /tmp. */
    List<String> setUp(Path disk) {
        return List.of("/bin/sh", "-ec", SET_UP, disk.toString(), options());
    }

    String options() {
        return UnpackedLayer.overlayOptions(syncs);
    }

    /** Arguments of bwrap that show the agent what it needs to find the changes. */
    static List<String> agentMounts(Path disk) {
        return List.of(
                "--ro-bind",
                STAGED.resolve(UnpackedLayer.INDEX).toString(),
                UnpackedLayer.GUEST_INDEX,
                "--ro-bind",
                disk.resolve(UnpackedLayer.UPPER).toString(),
                UnpackedLayer.GUEST_UPPER);
    }
}
