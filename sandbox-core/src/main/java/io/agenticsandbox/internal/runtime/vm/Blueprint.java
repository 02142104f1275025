package io.agenticsandbox.internal.runtime.vm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.VmSettings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.guest.VmInit;
import io.agenticsandbox.internal.image.Form;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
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
 * All that the machines of one shape have in common.
 *
 * @param init the server's part of the initramfs
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
record Blueprint(
        RuntimeContext context,
        Hypervisor hypervisor,
        Shape shape,
        Path kernel,
        Path kit,
        Path root,
        List<Path> data,
        byte[] init) {
    /** Only the host can reach the channel, so the key has nothing to hide. */
    static final String ATTACH_KEY = "host";

    private static final Duration START_DEADLINE = Duration.ofSeconds(30);

    /** Waits for the images that it needs. */
    static Blueprint of(RuntimeContext context, Hypervisor hypervisor, Shape shape)
            throws IOException, InterruptedException {
        VmSettings settings = context.settings().vm();
        Optional<Path> ownRoot = settings.rootfs()
                .filter(file -> !shape.builds()
                        && shape.image().equals(context.settings().image()));
        context.awaitImage(Image.KERNEL, Form.KERNEL);
        if (ownRoot.isEmpty()) {
            context.awaitImage(shape.image(), Form.DISK);
        }
        Image image = context.image(shape.image());
        Path kit = context.image(Image.KERNEL).kit();
        JsonObject vm = new JsonObject()
                .put("uid", shape.builds() ? 0 : GuestLayout.UID)
                .put("ready", VmInit.READY)
                .put("vsock_port", hypervisor.hasVsock() ? VmInit.VSOCK_PORT : null);
        byte[] bundle = new AgentLaunch(shape, image)
                .asUnused(true, context.preloadFor(shape))
                .inVm(vm, ATTACH_KEY, hypervisor.slowdown())
                .bundle();
        return new Blueprint(
                context,
                hypervisor,
                shape,
                existing("kernel", settings.kernel().orElse(kit.resolve("vmlinux"))),
                kit.resolve("initramfs.cpio"),
                existing("root disk", ownRoot.orElse(image.disk())),
                DataDisks.of(context, shape),
                VmInit.archive(
                        bundle,
                        shape.builds(),
                        image.environment().getOrDefault("PATH", GuestLayout.SYSTEM_PATH),
                        Stream.concat(
                                        shape.volumes().stream()
                                                .map(volume -> new VmInit.Mount(volume.path(), volume.readOnly())),
                                        context.mounts(shape).stream()
                                                .map(mount -> new VmInit.Mount(mount.target(), true)))
                                .toList()));
    }

    /** The same for a disk or a snapshot, which may come to outlast the server. */
    Path newStoredPath(String kind) {
        return context.folder().stored(context.folder().newName(kind));
    }

    Duration startDeadline() {
        return START_DEADLINE.multipliedBy(hypervisor.slowdown());
    }

    /** A place in the server's folder that nothing has yet. */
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
                List.of(shape.image(), shape.vcpu(), shape.memoryBytes(), shape.diskBytes()),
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
