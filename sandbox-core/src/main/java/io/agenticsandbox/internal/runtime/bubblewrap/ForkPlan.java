package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Describes a fork server's own view of the host, and each sandbox that it is to make. The paths and the sandbox's mounts
 * are those that {@link Launcher} uses, so that both ways give the same sandbox.
 *
 * @param modules the image's libraries that the fork server imports, as a sandbox with so many processors would
 */
record ForkPlan(
        Launcher launcher, Overlay overlay, SandboxRoot root, ServerFolder server, List<String> modules, int vcpu) {
    private static final Path STAGED_STATE = Path.of("/tmp/state");
    private static final String CGROUPS = "/sys/fs/cgroup";

    /** Its Python starts with a sandbox's variables, since it reads some of them only then. */
    List<String> serverCommand() {
        String image = root.mounts().sources().toString();
        List<String> words = new ArrayList<>(List.of(
                launcher.bwrap(),
                "--die-with-parent",
                "--new-session",
                "--cap-add",
                "ALL",
                "--ro-bind",
                image,
                "/",
                "--bind",
                "/proc",
                "/proc",
                "--dev",
                "/dev",
                "--tmpfs",
                "/sys",
                "--bind-try",
                CGROUPS,
                CGROUPS,
                "--tmpfs",
                "/tmp",
                "--ro-bind",
                image,
                Launcher.STAGED_ROOT.toString(),
                "--bind",
                server.stateDir().toString(),
                STAGED_STATE.toString(),
                "--dir",
                Overlay.MERGED.toString(),
                "--dir",
                LayerMount.MERGED.toString(),
                "--chdir",
                "/",
                "--clearenv"));
        GuestLayout.environment(root.image().environment(), vcpu)
                .forEach((name, value) -> words.addAll(List.of("--setenv", name, value)));
        words.add("--");
        words.addAll(AgentBundle.forkServerCommand(server.id()));
        return overlay.ids().asOwner(words);
    }

    JsonObject request(Path disk, Optional<LayerMount> layer, OptionalInt hostUser, Cgroup cgroup, MachineConfig config)
            throws IOException {
        List<String> staged = new ArrayList<>(List.of("--bind", staged(disk), Launcher.STAGED_DISK.toString()));
        List<JsonObject> overlays = new ArrayList<>(List.of(overlay(
                Overlay.MERGED,
                Launcher.STAGED_ROOT,
                Overlay.UPPER,
                Overlay.WORK,
                overlay.options(),
                overlay.ids().first())));
        layer.ifPresent(mount -> {
            staged.addAll(List.of("--ro-bind", staged(mount.folder()), LayerMount.STAGED.toString()));
            overlays.add(overlay(
                    LayerMount.MERGED, LayerMount.STAGED, UnpackedLayer.UPPER, UnpackedLayer.WORK, mount.options(), 0));
        });
        List<String> mounts = launcher.kernelMounts(cgroup, config, layer.isPresent());
        Launcher.folders(Launcher.STAGED_DISK, layer.isPresent(), config)
                .forEach((target, source) -> mounts.addAll(List.of("--bind", source.toString(), target)));
        mounts.addAll(List.of("--ro-bind", Launcher.STAGED_ROOT + GuestLayout.TOOLS, GuestLayout.TOOLS));
        return new JsonObject()
                .put("cgroups", cgroup.joinFiles())
                .put("hostname", GuestLayout.HOSTNAME)
                .put("opens_low_ports", launcher.opensLowPorts())
                .put("staged", staged)
                .put("disk", Launcher.STAGED_DISK.toString())
                .put("overlays", overlays)
                .put("root", Overlay.MERGED.toString())
                .put("mounts", mounts)
                .put("host_user", hostUser.isPresent() ? hostUser.getAsInt() : null)
                .put("id_map", overlay.ids().map(hostUser.orElse(overlay.ids().sharedUser())));
    }

    private String staged(Path stored) {
        return STAGED_STATE.resolve(server.stateDir().relativize(stored)).toString();
    }

    private static JsonObject overlay(Path target, Path lower, String upper, String work, String options, int owner) {
        return new JsonObject()
                .put("target", target.toString())
                .put("options", "lowerdir=" + lower + ",upperdir=" + upper + ",workdir=" + work + "," + options)
                .put("folders", List.of(upper, work))
                .put("owner", owner);
    }
}
