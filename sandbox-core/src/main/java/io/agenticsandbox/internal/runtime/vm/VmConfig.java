package io.agenticsandbox.internal.runtime.vm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.VmSettings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.guest.VmInit;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The settings and files that all VMs of one configuration share.
 *
 * @param init the server's part of the initramfs
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
record VmConfig(
        RuntimeContext context,
        Hypervisor hypervisor,
        MachineConfig config,
        Path kernel,
        Path kit,
        Path root,
        List<Path> data,
        byte[] init) {
    /** The key need not be secret, because only the host can reach the channel. */
    static final String ATTACH_KEY = "host";

    private static final Duration START_DEADLINE = Duration.ofSeconds(30);

    /** Waits for the images that it needs. */
    static VmConfig of(RuntimeContext context, Hypervisor hypervisor, MachineConfig config)
            throws IOException, InterruptedException {
        VmSettings settings = context.settings().vm();
        Optional<Path> ownRoot = settings.rootfs()
                .filter(file -> !config.builds()
                        && config.image().equals(context.settings().image()));
        context.awaitImage(context.image(Image.KERNEL), ImageFormat.KERNEL);
        Image image = context.image(config);
        Optional<Image> tools = Optional.empty();
        if (ownRoot.isEmpty()) {
            context.awaitImage(image, ImageFormat.DISK);
            tools = context.toolsFor(image, ImageFormat.DISK);
        }
        List<Path> data = new ArrayList<>(DataDisks.of(context, config));
        List<VmInit.Mount> mounts = new ArrayList<>();
        config.volumes().forEach(volume -> mounts.add(new VmInit.Mount(volume.path(), volume.readOnly())));
        context.mounts(config).forEach(mount -> mounts.add(new VmInit.Mount(mount.target(), true)));
        if (tools.isPresent() && !image.base().hasTools()) {
            data.add(tools.get().path(ImageFormat.DISK));
            mounts.add(new VmInit.Mount(GuestLayout.TOOLS, true));
        }
        Path kit = context.image(Image.KERNEL).path(ImageFormat.KERNEL);
        JsonObject vm = new JsonObject()
                .put("ready", VmInit.READY)
                .put("vsock_port", hypervisor.hasVsock() ? VmInit.VSOCK_PORT : null);
        byte[] bundle = new AgentLaunch(config, image)
                .withUsers(RootPolicy.refusal(context.settings(), RootPolicy.Exposure.VM))
                .withUpperLayer()
                .asUnused(true, context.preloadFor(config))
                .inVm(vm, ATTACH_KEY, hypervisor.slowdown())
                .bundle();
        return new VmConfig(
                context,
                hypervisor,
                config,
                existing("kernel", settings.kernel().orElse(kit.resolve("vmlinux"))),
                kit.resolve("initramfs.cpio"),
                existing("root disk", ownRoot.orElse(image.path(ImageFormat.DISK))),
                data,
                VmInit.archive(
                        bundle,
                        config.builds(),
                        tools.isPresent(),
                        image.config().path(),
                        mounts));
    }

    /** Returns an unused path for a disk or a snapshot, which may outlive the server. */
    Path newStoredPath(String kind) {
        return context.folder().stored(context.folder().newName(kind));
    }

    Duration startDeadline() {
        return START_DEADLINE.multipliedBy(hypervisor.slowdown());
    }

    /** Returns an unused path in the server's folder. */
    Path newPath(String kind) {
        return context.folder().path().resolve(kind + "-" + Ids.randomHex(6));
    }

    Path writeInitramfs() throws IOException {
        Path file = Files.copy(kit, newPath("initramfs"));
        return Folders.readableByAll(Files.write(file, init, StandardOpenOption.APPEND));
    }

    /** Names all that a template depends on: the host, the monitor, the kernel, the image, the agent and the size. */
    String fingerprint() throws IOException {
        List<Object> parts = new ArrayList<>(List.of(
                Platform.kernelFile(Path.of("/etc/machine-id")),
                Platform.kernelFile(Path.of("/proc/sys/kernel/hostname")),
                Platform.kernelFile(Path.of("/proc/version")),
                Kvm.processor(),
                hypervisor.identity(),
                List.of(config.image(), config.vcpu(), config.memoryBytes(), config.diskBytes()),
                new String(init, ISO_8859_1)));
        for (Path file :
                Stream.concat(Stream.of(kernel, kit, root), data.stream()).toList()) {
            parts.add(List.of(file, Files.size(file), Files.getLastModifiedTime(file)));
        }
        return Ids.fingerprint(parts.toString());
    }

    private static Path existing(String what, Path file) throws IOException {
        if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
            throw new IOException("the " + what + " " + file + " is not a readable file.");
        }
        return file.toRealPath();
    }
}
