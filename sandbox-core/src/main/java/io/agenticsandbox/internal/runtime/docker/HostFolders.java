package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.model.Info;
import com.github.dockerjava.api.model.Mount;
import com.github.dockerjava.api.model.MountType;
import com.github.dockerjava.api.model.VolumeOptions;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * The part of a Docker disk that lies in the server's state folder. With a layer, /workspace and HOME are volumes that
 * the engine mounts as overlays. Without one they are plain folders, into which a layer is unpacked.
 */
record HostFolders(Path path, Optional<UnpackedLayer> layer) {
    private static final Set<String> FILE_SYSTEMS = Set.of("ext4", "xfs", "btrfs");

    /** The engine must see the state folder, with the same user ids, and its path must fit into a mount's options. */
    static boolean isSupported(DockerEngine engine, Info info, Path stateDir) throws IOException {
        return Platform.isRoot()
                && DockerRuntime.isLocal(engine, info)
                && String.valueOf(info.getDriver()).startsWith("overlay")
                && !String.valueOf(info.getSecurityOptions()).matches(".*name=(rootless|userns|selinux).*")
                && stateDir.toString().matches("[^,:\\\\\"]*")
                && FILE_SYSTEMS.contains(Files.getFileStore(stateDir).type());
    }

    static UnpackedLayer unpacked(SharedLayer layer) {
        return new UnpackedLayer(layer, "unpacked-docker");
    }

    /** Empty unless the disk is on a layer. */
    static Optional<HostFolders> open(Path path) throws IOException {
        return SharedLayer.of(path).map(layer -> new HostFolders(path, Optional.of(unpacked(layer))));
    }

    /** Makes the folders, and the overlays' volumes, whose names start with the container's. */
    void create(DockerEngine engine, String container, Map<String, String> labels, boolean syncs)
            throws IOException, InterruptedException {
        Folders.createPrivate(path);
        if (layer.isEmpty()) {
            for (String name : UnpackedLayer.FOLDERS.keySet()) {
                SpareUsers.give(Files.createDirectory(path.resolve(name)), GuestLayout.UID);
            }
            return;
        }
        layer.get().layer().addReference(path);
        for (String name : UnpackedLayer.FOLDERS.keySet()) {
            Path lower = layer.get().folder().resolve(name);
            // An overlay's top folder has the owner and the mode of its upper folder.
            Path upper = Files.copy(
                    lower,
                    Files.createDirectories(path.resolve(UnpackedLayer.UPPER)).resolve(name),
                    StandardCopyOption.COPY_ATTRIBUTES);
            String options = "lowerdir=" + lower + ",upperdir=" + upper + ",workdir="
                    + Files.createDirectories(work(name)) + "," + UnpackedLayer.overlayOptions(syncs);
            engine.call(client -> client.createVolumeCmd()
                    .withName(container + "-" + name)
                    .withLabels(labels)
                    .withDriverOpts(Map.of("type", "overlay", "device", "overlay", "o", options))
                    .exec());
        }
        Files.setPosixFilePermissions(path.resolve(UnpackedLayer.UPPER), PosixFilePermissions.fromString("rwxr-xr-x"));
    }

    /** The kernel does not mount a volatile overlay again while it finds this mark. */
    void allowRemount() throws IOException, InterruptedException {
        for (String name : UnpackedLayer.FOLDERS.keySet()) {
            Folders.delete(work(name).resolve("work/incompat"));
        }
    }

    /** They take the place of the disk's plain volumes for /workspace and HOME. */
    List<Mount> mounts(String container) {
        List<Mount> mounts = new ArrayList<>();
        new TreeMap<>(UnpackedLayer.FOLDERS)
                .forEach((name, target) -> mounts.add(
                        layer.isEmpty()
                                ? bind(path.resolve(name), target)
                                : new Mount()
                                        .withType(MountType.VOLUME)
                                        .withSource(container + "-" + name)
                                        .withTarget(target)
                                        .withVolumeOptions(new VolumeOptions().withNoCopy(true))));
        layer.ifPresent(lower -> {
            mounts.add(bind(lower.folder().resolve(UnpackedLayer.INDEX), UnpackedLayer.GUEST_INDEX)
                    .withReadOnly(true));
            mounts.add(bind(path.resolve(UnpackedLayer.UPPER), UnpackedLayer.GUEST_UPPER)
                    .withReadOnly(true));
        });
        return mounts;
    }

    private Path work(String name) {
        return path.resolve(UnpackedLayer.WORK).resolve(name);
    }

    private static Mount bind(Path source, String target) {
        return new Mount()
                .withType(MountType.BIND)
                .withSource(source.toString())
                .withTarget(target);
    }
}
