package io.agenticsandbox.internal.runtime.docker;

import static java.util.Objects.requireNonNullElse;

import com.github.dockerjava.api.exception.ConflictException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.exception.NotModifiedException;
import com.github.dockerjava.api.model.ChangeLog;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Mount;
import com.github.dockerjava.api.model.MountType;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Stops, saves and removes containers. A stopped container holds its sandbox's changes to the system. If it has to be
 * made anew, because its settings have changed, those changes go into an image under the container's name.
 */
record Containers(DockerEngine engine) {
    private static final String SAVED_REPOSITORY = "agentic-sandbox-disk";
    private static final String SINCE_LABEL = "io.agenticsandbox.since";
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final Duration MAX_COMMIT_TIME = Duration.ofMinutes(30);

    Optional<JsonObject> find(String container) throws IOException, InterruptedException {
        return Optional.of(engine.get("/containers/" + container + "/json")).filter(found -> found.has("Id"));
    }

    static String labelOf(JsonObject container, String label) {
        return container.object("Config").object("Labels").text(label);
    }

    /** When the sandbox's first container was made, by the engine's clock. A container inherits its image's labels. */
    static Instant createdAt(JsonObject container) {
        String since = labelOf(container, SINCE_LABEL);
        return OffsetDateTime.parse(since.isEmpty() ? container.text("Created") : since)
                .toInstant();
    }

    Optional<String> findSavedImage(String container) throws IOException, InterruptedException {
        return new DockerImages(engine).find(SAVED_REPOSITORY + ":" + container).map(DockerImages.Description::id);
    }

    /** Returns when nothing runs in it any more. */
    void stop(String container) throws IOException, InterruptedException {
        engine.call(client -> {
            try {
                client.stopContainerCmd(container).withTimeout(0).exec();
                return true;
            } catch (NotFoundException | NotModifiedException goneOrStopped) {
                return false;
            }
        });
    }

    /** Replaces a stopped container by an image. An image has at most 127 layers, so no empty one is added. */
    void saveAndRemove(String container) throws IOException, InterruptedException {
        JsonObject found =
                find(container).orElseThrow(() -> new IOException("Docker has lost the container " + container));
        List<String> mountPoints = found.objects("Mounts").stream()
                .map(mount -> mount.text("Destination") + "/")
                .toList();
        engine.call(MAX_COMMIT_TIME, client -> {
            boolean isUnchanged =
                    requireNonNullElse(client.containerDiffCmd(container).exec(), List.<ChangeLog>of()).stream()
                            .allMatch(change ->
                                    mountPoints.stream().anyMatch(path -> path.startsWith(change.getPath() + "/")));
            if (isUnchanged) {
                client.tagImageCmd(found.text("Image"), SAVED_REPOSITORY, container)
                        .exec();
            } else {
                client.commitCmd(container)
                        .withRepository(SAVED_REPOSITORY)
                        .withTag(container)
                        .withLabels(Map.of(SINCE_LABEL, createdAt(found).toString()))
                        .exec();
            }
            return true;
        });
        remove(container);
    }

    void removeSavedImage(String container) throws IOException, InterruptedException {
        engine.call(client -> {
            try {
                client.removeImageCmd(SAVED_REPOSITORY + ":" + container)
                        .withForce(true)
                        .exec();
                return true;
            } catch (NotFoundException neverSaved) {
                return false;
            }
        });
    }

    /** Returns when the container is gone. Its volumes may be held a moment longer. */
    void remove(String container) throws IOException, InterruptedException {
        engine.call(client -> {
            while (true) {
                try {
                    client.removeContainerCmd(container)
                            .withForce(true)
                            .withRemoveVolumes(true)
                            .exec();
                    return true;
                } catch (NotFoundException gone) {
                    return false;
                } catch (ConflictException engineIsRemovingIt) {
                    Thread.sleep(PAUSE);
                }
            }
        });
    }

    /** A new volume takes the owner and content of the folder that it is first mounted on, even if the container never starts. */
    void fillVolume(String volume, Image image, String folder, String owner) throws IOException, InterruptedException {
        Mount mount = new Mount().withType(MountType.VOLUME).withSource(volume).withTarget(folder);
        remove(engine.call(client -> client.createContainerCmd(image.dockerName())
                .withCmd("true")
                .withLabels(Map.of(DockerRuntime.OWNER_LABEL, owner))
                .withHostConfig(HostConfig.newHostConfig().withMounts(List.of(mount)))
                .exec()
                .getId()));
    }
}
