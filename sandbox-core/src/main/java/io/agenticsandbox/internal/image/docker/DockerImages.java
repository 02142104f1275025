package io.agenticsandbox.internal.image.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.command.BuildImageCmd;
import com.github.dockerjava.api.command.BuildImageResultCallback;
import com.github.dockerjava.api.exception.ConflictException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.BuildResponseItem;
import com.github.dockerjava.api.model.Capability;
import com.github.dockerjava.api.model.HostConfig;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** Builds, imports, exports and adapts the images of an engine. */
public final class DockerImages {
    public static final String REPOSITORY = "agentic-sandbox";

    private static final Duration MAX_JOB_TIME = Duration.ofHours(1);
    private static final String REMOVAL_LIST = ".agentic-sandbox-removed";

    /** An image's content id, and its config section. */
    public record Description(String id, JsonObject config) {}

    private final DockerEngine engine;

    public DockerImages(DockerEngine engine) {
        this.engine = engine;
    }

    public Optional<Description> find(String name) throws IOException, InterruptedException {
        JsonObject image = engine.get("/images/" + name + "/json");
        return image.string("Id").map(id -> new Description(id, image.object("Config")));
    }

    /** Builds from a folder that holds a Dockerfile. */
    public void build(Path context, String tag, Consumer<String> progress) throws IOException, InterruptedException {
        engine.call(
                MAX_JOB_TIME,
                client -> withProxies(client.buildImageCmd(context.toFile()), System.getenv())
                        .withTags(Set.of(REPOSITORY + ":" + tag))
                        .withForcerm(true)
                        .exec(new BuildImageResultCallback() {
                            @Override
                            public void onNext(BuildResponseItem item) {
                                Objects.toString(item.getStream(), "")
                                        .lines()
                                        .filter(line -> !line.isBlank())
                                        .forEach(progress);
                                super.onNext(item);
                            }
                        })
                        .awaitImageId());
    }

    public void importArchive(Path archive, String tag) throws IOException, InterruptedException {
        // docker-java's createImageCmd sends its stream as JSON instead of as the body.
        String answer =
                engine.upload(MAX_JOB_TIME, "/images/create?fromSrc=-&repo=" + REPOSITORY + "&tag=" + tag, archive);
        if (find(REPOSITORY + ":" + tag).isEmpty()) {
            throw new IOException("Docker did not import the image: " + answer);
        }
    }

    /** Writes an image's whole file system as one tar file. */
    public void export(String image, Path archive) throws IOException, InterruptedException {
        withContainer(image, container -> client -> {
            try (InputStream content = client.exportContainerCmd(container).exec()) {
                return Files.copy(content, archive, StandardCopyOption.REPLACE_EXISTING);
            }
        });
    }

    /** Tags a copy of an image that has these folders, owned by a user: a new volume takes its folder's owner. */
    public void addFolders(String image, List<String> folders, int owner, String tag)
            throws IOException, InterruptedException {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(archive)) {
            for (String folder : folders) {
                TarArchiveEntry entry = new TarArchiveEntry(folder + "/");
                entry.setIds(owner, owner);
                tar.putArchiveEntry(entry);
                tar.closeArchiveEntry();
            }
        }
        withContainer(image, container -> client -> {
            unpack(client, container, new ByteArrayInputStream(archive.toByteArray()));
            return commit(client, container, tag);
        });
    }

    /**
     * Tags a copy of an image without the listed paths, and with an archive's content. The only program that runs is
     * the image's own rm, before the archive arrives.
     */
    public void addLayer(String image, Path removed, Path archive, String tag)
            throws IOException, InterruptedException {
        ByteArrayOutputStream list = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(list)) {
            TarArchiveEntry entry = new TarArchiveEntry(REMOVAL_LIST);
            byte[] names = (Files.readString(removed) + REMOVAL_LIST + "\n")
                    .replace('\n', '\0')
                    .getBytes(UTF_8);
            entry.setSize(names.length);
            tar.putArchiveEntry(entry);
            tar.write(names);
            tar.closeArchiveEntry();
        }
        DockerEngine.Request<String> create = client -> client.createContainerCmd(image)
                .withEntrypoint("/bin/sh", "-c", "exec xargs -0 rm -rf -- <\"$0\"", REMOVAL_LIST)
                .withUser("0:0")
                .withWorkingDir("/")
                .withHostConfig(HostConfig.newHostConfig()
                        .withNetworkMode("none")
                        .withCapDrop(Capability.ALL)
                        .withCapAdd(Capability.DAC_OVERRIDE, Capability.FOWNER))
                .exec()
                .getId();
        withContainer(create, container -> client -> {
            if (Files.size(removed) > 0) {
                unpack(client, container, new ByteArrayInputStream(list.toByteArray()));
                client.startContainerCmd(container).exec();
                int exitCode = client.waitContainerCmd(container).start().awaitStatusCode();
                if (exitCode != 0) {
                    throw new IOException("removing files from " + image + " ended with " + exitCode);
                }
            }
            try (InputStream content = Files.newInputStream(archive)) {
                unpack(client, container, content);
            }
            return commit(client, container, tag);
        });
    }

    /** The volume with a copy of an image's tools folder, which containers mount read-only. */
    public static String toolsVolumeOf(String tag) {
        return "sandbox-tools-" + tag;
    }

    /** The tags in {@link #REPOSITORY}. */
    public List<String> tags() throws IOException, InterruptedException {
        return engine.call(client -> client.listImagesCmd().withReferenceFilter(REPOSITORY).exec().stream()
                .flatMap(image -> Stream.ofNullable(image.getRepoTags()).flatMap(Stream::of))
                .filter(name -> name.contains(REPOSITORY + ":"))
                .map(name -> name.substring(name.lastIndexOf(':') + 1))
                .toList());
    }

    public void remove(String tag) throws IOException, InterruptedException {
        engine.call(client -> {
            try {
                client.removeImageCmd(REPOSITORY + ":" + tag).withForce(true).exec();
                client.removeVolumeCmd(toolsVolumeOf(tag)).exec();
                return true;
            } catch (NotFoundException | ConflictException goneOrInUse) {
                return false;
            }
        });
    }

    /**
     * Adds the proxy settings, as the docker CLI does and the engine does not. A build cannot reach a proxy on the
     * host's loopback.
     */
    static BuildImageCmd withProxies(BuildImageCmd build, Map<String, String> environment) {
        environment.forEach((name, value) -> {
            boolean isOnLoopback = value.matches("(?i)(\\w+://)?(.*@)?(localhost|127\\.[\\d.]+|\\[::1])(:\\d+)?/?");
            if (name.matches("(?i)no_proxy") || (name.matches("(?i)https?_proxy") && !isOnLoopback)) {
                build.withBuildArg(name, value);
            }
        });
        return build;
    }

    private static void unpack(DockerClient client, String container, InputStream archive) {
        client.copyArchiveToContainerCmd(container)
                .withRemotePath("/")
                .withTarInputStream(archive)
                .exec();
    }

    private static String commit(DockerClient client, String container, String tag) {
        return client.commitCmd(container)
                .withRepository(REPOSITORY)
                .withTag(tag)
                .exec();
    }

    /** The container is only a view of the image's files, and never starts. */
    private void withContainer(String image, Function<String, DockerEngine.Request<?>> job)
            throws IOException, InterruptedException {
        withContainer(
                client ->
                        client.createContainerCmd(image).withCmd("true").exec().getId(),
                job);
    }

    private void withContainer(DockerEngine.Request<String> create, Function<String, DockerEngine.Request<?>> job)
            throws IOException, InterruptedException {
        String container = engine.call(create);
        try {
            engine.call(MAX_JOB_TIME, job.apply(container));
        } finally {
            engine.call(client -> client.removeContainerCmd(container)
                    .withForce(true)
                    .withRemoveVolumes(true)
                    .exec());
        }
    }
}
