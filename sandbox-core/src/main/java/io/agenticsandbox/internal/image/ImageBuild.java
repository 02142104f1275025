package io.agenticsandbox.internal.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.guest.ImageDefinition;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Builds one format of an image. Builds of the same image are serialized, across processes too. */
public final class ImageBuild {
    static final Duration MAX_STEP_TIME = Duration.ofHours(1);

    private final Image image;
    private final ImageBuilder builder;
    private final long maxBytes;
    private final Consumer<String> progress;

    private ImageBuild(Image image, ImageBuilder builder, long maxBytes, Consumer<String> progress) {
        this.maxBytes = maxBytes;
        this.image = image;
        this.builder = builder;
        this.progress = progress;
    }

    /** Runs the build. The size limit applies to a pulled image. */
    public static void run(
            Image image, ImageFormat form, ImageBuilder builder, long maxBytes, Consumer<String> listener)
            throws IOException, InterruptedException {
        if (image.has(form)) {
            return;
        }
        Path lockFile = Folders.createPrivate(image.home()).resolve("lock");
        try (FileChannel lock = FileChannel.open(lockFile, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            if (lock.tryLock() == null) {
                listener.accept("Waiting for another build of this image; its log is " + log(image));
                lock.lock();
            }
            if (image.has(form)) {
                return;
            }
            try (PrintStream log = new PrintStream(Files.newOutputStream(log(image)), true, UTF_8)) {
                new ImageBuild(image, builder, maxBytes, listener.andThen(log::println)).make(form);
            }
        }
    }

    static Path log(Image image) {
        return image.home().resolve("build.log");
    }

    /** Removes the log of a failed pull, which is the only file that such a pull leaves. */
    public static void forgetIfEmpty(Image image) throws IOException, InterruptedException {
        if (image.isPulled() && !Files.exists(image.archive())) {
            Folders.delete(image.home());
        }
    }

    private void make(ImageFormat form) throws IOException, InterruptedException {
        if (Recipes.isBuilt(image.name())) {
            addLayerToBase(form);
            return;
        }
        switch (form) {
            case DOCKER -> makeDockerImage();
            case FOLDER, OWNED_FOLDER -> {
                Path archive = archive();
                progress.accept("Unpacking the image");
                folderOf(form).unpack(content(archive).withSandboxFolders(0755), image.path(form));
            }
            case DISK -> VmFiles.makeRootDisk(content(archive()).withSandboxFolders(0755), image.path(form), progress);
            case KERNEL -> {
                VmFiles.extractKit(archive(), image.path(form));
                Files.delete(image.archive());
            }
        }
        if (!Image.isOwn(image.name())) {
            ExternalImages.record(image);
        }
    }

    /** Except for a disk, the form shares its unchanged files with the same form of the base. */
    private void addLayerToBase(ImageFormat form) throws IOException, InterruptedException {
        Layer layer = Layer.find(image.name(), image.cacheDir())
                .orElseThrow(() -> new IOException(image.name() + " was removed"));
        Image base = layer.findBase();
        run(base, form, builder, maxBytes, progress);
        if (!layer.fits(base.key())) {
            throw new IOException("its base " + base.name() + " has changed, so it must be built again");
        }
        progress.accept("Adding the changes to " + base.name());
        if (form == ImageFormat.DOCKER) {
            docker().addLayer(base.dockerName(), layer.removed(), layer.archive(), image.key());
        } else if (form == ImageFormat.DISK) {
            RootArchive whole = content(base.archive());
            Files.readAllLines(layer.removed()).forEach(whole::remove);
            VmFiles.makeRootDisk(whole.add(layer.archive()).withSandboxFolders(0755), image.path(form), progress);
        } else {
            folderOf(form).derive(base.path(form), layer.removed(), layer.archive(), image.path(form));
        }
    }

    private static RootArchive content(Path archive) throws IOException {
        return new RootArchive(Long.MAX_VALUE).add(archive);
    }

    private static RootFolder folderOf(ImageFormat form) throws IOException, InterruptedException {
        return new RootFolder(
                form == ImageFormat.FOLDER
                        ? Optional.empty()
                        : Optional.of(
                                IdRange.find().orElseThrow(() -> new IOException("this user has no subordinate ids"))));
    }

    private void makeDockerImage() throws IOException, InterruptedException {
        if (!Image.isOwn(image.name()) && !image.isPulled()) {
            progress.accept("Adding the sandbox's folders to " + image.name());
            docker().addFolders(
                            ExternalImages.referenceOf(image.name()),
                            List.of(GuestLayout.WORKSPACE, GuestLayout.HOME),
                            GuestLayout.UID,
                            image.key());
        } else if (image.definition().isEmpty() || Files.exists(image.archive()) || !buildWithDocker()) {
            if (image.isPulled()) {
                archive();
            }
            bootstrapUnlessCached();
            progress.accept("Importing the image into Docker");
            docker().importArchive(image.archive(), image.key());
        }
    }

    private Path archive() throws IOException, InterruptedException {
        if (Files.exists(image.archive())) {
            return image.archive();
        }
        if (image.isPulled()) {
            pull();
        } else if (image.definition().isEmpty() || buildWithDocker()) {
            progress.accept("Exporting the image from Docker");
            docker().export(
                            image.has(ImageFormat.DOCKER)
                                    ? image.dockerName()
                                    : ExternalImages.referenceOf(image.name()),
                            partialArchive());
            Files.move(partialArchive(), image.archive());
        }
        bootstrapUnlessCached();
        return image.archive();
    }

    private void pull() throws IOException, InterruptedException {
        progress.accept("Pulling " + image.name() + " at " + image.version());
        Path layers = image.home().resolve("partial-layers");
        Folders.delete(layers);
        try {
            RootArchive content = new RootArchive(maxBytes);
            for (Path layer : new OciRegistry(ExternalImages.referenceOf(image.name()))
                    .at(image.version())
                    .download(layers, maxBytes, progress)) {
                content.add(layer);
            }
            // Without root's rights, no agent can give /workspace to a user of the image's.
            content.withSandboxFolders(image.config().runsAsRoot() ? 0755 : 0777)
                    .write(partialArchive(), (access, isFolder) -> access);
            Files.move(partialArchive(), image.archive());
        } finally {
            Folders.delete(layers);
            Files.deleteIfExists(partialArchive());
        }
    }

    /** False if mmdebstrap should do it instead. */
    private boolean buildWithDocker() throws IOException, InterruptedException {
        if (builder == ImageBuilder.MMDEBSTRAP) {
            return false;
        }
        try {
            if (!image.has(ImageFormat.DOCKER)) {
                progress.accept("Building " + image.key() + " with Docker");
                docker().build(context(), image.key(), progress);
                Layer.disownAll(image);
            }
            return true;
        } catch (IOException e) {
            if (builder == ImageBuilder.DOCKER) {
                throw e;
            }
            progress.accept("Docker cannot build it (" + e.getMessage() + "), so mmdebstrap will");
            return false;
        }
    }

    private void bootstrapUnlessCached() throws IOException, InterruptedException {
        if (Files.exists(image.archive())) {
            return;
        }
        progress.accept("Building " + image.key() + " with mmdebstrap; this takes a few minutes");
        ImageDefinition definition = image.definition().orElseThrow();
        Files.deleteIfExists(partialArchive());
        // The script travels in the environment: without root, mmdebstrap's hooks cannot read our cache folder.
        List<String> command = new ArrayList<>(List.of(
                "/usr/bin/env",
                "SANDBOX_SETUP=" + definition.setupScript(),
                Programs.require("mmdebstrap", "mmdebstrap uidmap debian-archive-keyring"),
                "--verbose",
                "--variant=minbase",
                "--format=tar",
                "--components=" + definition.components(),
                "--include=" + String.join(",", definition.packages())));
        if (definition.downloads()) {
            // Unlike a shell hook, copy-in reads as the user who builds. It splits its words as a shell does.
            String folder = context().resolve(ImageDefinition.DOWNLOAD_FOLDER).toString();
            command.add("--customize-hook=copy-in '" + folder.replace("'", "'\\''") + "' /");
        }
        command.addAll(List.of(
                "--customize-hook=chroot \"$1\" sh -c \"$SANDBOX_SETUP\"",
                "--customize-hook=rm -f \"$1/etc/resolv.conf\" \"$1/etc/hostname\"",
                definition.suite(),
                partialArchive().toString()));
        try {
            Programs.check(MAX_STEP_TIME, command, progress);
        } catch (IOException e) {
            throw String.valueOf(e.getMessage()).contains("NO_PUBKEY")
                    ? new IOException(
                            "This host's keyring lacks the keys of " + definition.suite()
                                    + ". Install a newer debian-archive-keyring, or build with `image build --with docker`. "
                                    + e.getMessage(),
                            e)
                    : e;
        }
        Layer.disownAll(image);
        Files.move(partialArchive(), image.archive());
    }

    private Path context() throws IOException {
        ImageDefinition definition = image.definition().orElseThrow();
        Path context = Files.createDirectories(image.home().resolve("context"));
        Files.writeString(context.resolve("Dockerfile"), definition.dockerfile());
        Files.writeString(context.resolve("setup.sh"), definition.setupScript());
        if (definition.downloads()) {
            DownloadSettings.write(context.resolve(ImageDefinition.DOWNLOAD_FOLDER), System.getenv());
        }
        return context;
    }

    private Path partialArchive() {
        return image.home().resolve("partial.tar");
    }

    private static DockerImages docker() throws IOException {
        return new DockerImages(DockerEngine.configured());
    }
}
