package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.ExternalImages;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.OciRegistry;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Computes once what all of a server's Pods share: images, the operator's folders, and whether the network is blocked.
 */
final class PodContents {
    static final String OPEN_NETWORK =
            "The cluster does not enforce NetworkPolicy, so sandboxes reach its network past the gateway."
                    + " Install a network plugin that does, such as Calico or Cilium.";

    private static final Logger LOG = LoggerFactory.getLogger(PodContents.class);

    private final RuntimeContext context;
    private final Map<String, Image> otherImages = new ConcurrentHashMap<>();
    private final AtomicBoolean isNetworkChecked = new AtomicBoolean();
    private final Map<String, Path> dataArchives = new HashMap<>();

    PodContents(RuntimeContext context) {
        this.context = context;
    }

    /** Empty for an image with a plain name, which only the nodes know. */
    Optional<Image> find(MachineConfig config) throws IOException, InterruptedException {
        if (Image.isOwn(config.image())) {
            return Optional.of(Image.own(
                    config.image(), config.imageVersion(), context.settings().cacheDir()));
        }
        return config.image().startsWith(ExternalImages.REGISTRY)
                ? Optional.of(context.image(config))
                : Optional.empty();
    }

    PodImages imagesOf(MachineConfig config) throws IOException, InterruptedException {
        Image image = find(config).orElse(null);
        if (image == null) {
            return new PodImages(config.image(), config.image(), false);
        }
        if (!image.isPulled()) {
            return new PodImages(referenceTo(image), referenceTo(image), image.hasTools());
        }
        String pinned = new OciRegistry(ExternalImages.referenceOf(image.name()))
                .at(image.version())
                .reference();
        return new PodImages(pinned, referenceTo(context.image(Settings.BASE_IMAGE)), true);
    }

    /** The name by which the nodes pull one of the project's images. */
    String referenceTo(Image image) {
        return context.settings()
                        .kubernetes()
                        .registry()
                        .map(registry -> registry + "/")
                        .orElse("")
                + image.dockerName();
    }

    /** The variables of an image that only the nodes know are read in its first Pod. */
    Image image(MachineConfig config, Sidecar sidecar) throws IOException, InterruptedException {
        String name = config.image();
        Image image = find(config).orElse(otherImages.get(name));
        if (image == null) {
            image = new Image(
                    name,
                    "kubernetes-" + Ids.fingerprint(name),
                    sidecar.environment(),
                    context.settings().cacheDir());
            otherImages.put(name, image);
        }
        return image;
    }

    void copyData(MachineConfig config, Sidecar sidecar) throws IOException, InterruptedException {
        List<Mounts.Mount> mounts = context.mounts(config);
        for (int index = 0; index < mounts.size(); index++) {
            sidecar.unpack(archiveOf(mounts.get(index)), SandboxPod.dataInSidecar(index));
        }
    }

    /** Checks in the background, because a blocked network shows only as a timeout. */
    void checkNetworkOnce(Sidecar sidecar) {
        if (!isNetworkChecked.getAndSet(true)) {
            Thread.startVirtualThread(() -> {
                try {
                    if (sidecar.reachesApiServer()) {
                        LOG.warn(OPEN_NETWORK);
                    }
                } catch (IOException | InterruptedException podEnded) {
                    isNetworkChecked.set(false);
                }
            });
        }
    }

    private synchronized Path archiveOf(Mounts.Mount mount) throws IOException {
        Path archive = dataArchives.get(mount.target());
        if (archive == null) {
            archive = Mounts.pack(mount, context.folder().path().resolve("data-" + dataArchives.size() + ".tar"));
            dataArchives.put(mount.target(), archive);
        }
        return archive;
    }
}
