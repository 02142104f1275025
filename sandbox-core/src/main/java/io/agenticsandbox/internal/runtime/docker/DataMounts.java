package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Info;
import com.github.dockerjava.api.model.Mount;
import com.github.dockerjava.api.model.MountType;
import com.github.dockerjava.api.model.VolumeOptions;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The operator's read-only folders, as Docker mounts them. */
final class DataMounts {
    private DataMounts() {}

    /** An engine on another machine, or in Docker Desktop's VM, gets one copy of each folder in a volume. So does one under SELinux, where a container cannot read a folder unless that is relabelled. */
    static List<Mount> prepare(RuntimeContext context, DockerEngine engine, Info info, MachineConfig config)
            throws IOException, InterruptedException {

        List<Mount> mounts = new ArrayList<>();
        for (Mounts.Mount data : context.mounts(config)) {
            Mount mount = new Mount().withTarget(data.target());
            if (DockerRuntime.isLocal(engine, info)
                    && !String.valueOf(info.getSecurityOptions()).contains("name=selinux")) {
                mount.withType(MountType.BIND).withSource(data.source().toString());
            } else {
                String owner = context.folder().id();
                Map<String, String> labels = Map.of(DockerRuntime.OWNER_LABEL, owner);
                mount.withType(MountType.VOLUME)
                        .withSource(volumePrefix(owner) + mounts.size())
                        .withVolumeOptions(new VolumeOptions().withLabels(labels));
                // Podman drops the labels of a volume that it makes by itself.
                engine.call(client -> client.createVolumeCmd()
                        .withName(mount.getSource())
                        .withLabels(labels)
                        .exec());
                fill(context, engine, context.image(config), mount, data);
            }
            mounts.add(mount.withReadOnly(true));
        }
        return mounts;
    }

    static String volumePrefix(String server) {
        return VolumeDisk.PREFIX + server + "-data-";
    }

    private static void fill(RuntimeContext context, DockerEngine engine, Image image, Mount volume, Mounts.Mount data)
            throws IOException, InterruptedException {
        Path archive = Mounts.pack(data, context.folder().path().resolve("data.tar"));
        String container = engine.call(client -> client.createContainerCmd(image.dockerName())
                .withCmd("true")
                .withLabels(Map.of(DockerRuntime.OWNER_LABEL, context.folder().id()))
                .withHostConfig(HostConfig.newHostConfig().withMounts(List.of(volume)))
                .exec()
                .getId());
        try (InputStream content = Files.newInputStream(archive)) {
            engine.call(
                    Duration.ofHours(1),
                    client -> client.copyArchiveToContainerCmd(container)
                            .withRemotePath(volume.getTarget())
                            .withTarInputStream(content)
                            .exec());
        } finally {
            new Containers(engine).remove(container);
            Files.delete(archive);
        }
    }
}
