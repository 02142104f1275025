package io.agenticsandbox.internal.runtime;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Channel;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Configures an agent and sends it to a machine that is waiting for it. */
public final class AgentLaunch {
    /** Where a sandbox finds the server's own API. */
    public static final int API_PORT = 3132;

    private static final Duration START_DEADLINE = Duration.ofSeconds(30);
    private static final Duration LAST_WORDS = Duration.ofMillis(200);
    private static final String ROOT_WITHHELD = "Root cannot be used while the sandbox starts.";

    private final MachineConfig config;
    private final Image image;
    private final JsonObject rlimits = new JsonObject();
    private final JsonObject configuration;
    private String variant = "";
    private boolean isUnused;

    public AgentLaunch(MachineConfig config, Image image) {
        this.config = config;
        this.image = image;
        this.configuration = new JsonObject()
                .put("environment", GuestLayout.environment(image.environment(), config.vcpu()))
                .put("workspace", GuestLayout.WORKSPACE)
                .putIfSet("workdir", image.config().workdir())
                .put("image_path", image.config().path())
                .put("uid", GuestLayout.UID)
                .put("output_folder", GuestLayout.OUTPUT_FOLDER)
                .put("output_room", config.diskBytes() / 8)
                .put("scratch_folder", GuestLayout.SCRATCH_FOLDER)
                .put("rlimits", rlimits);
    }

    /** For a machine that can run as the image's user. The refusal is empty if its sandbox may use root. */
    public AgentLaunch withUsers(String rootRefusal) {
        boolean hasOwnUser = !config.builds() && !image.config().user().isEmpty();
        configuration
                .putIfSet(
                        "image_user", config.builds() ? "root" : image.config().user())
                .putIfSet("image_home", hasOwnUser ? image.environment().get("HOME") : null);
        return withRootRefusal(rootRefusal);
    }

    public AgentLaunch withRootRefusal(String rootRefusal) {
        configuration.putIfSet("root_refusal", config.builds() ? "" : rootRefusal);
        return this;
    }

    /** For a machine that shows its overlay's upper layer at {@link GuestLayout#UPPER_LAYER}. */
    public AgentLaunch withUpperLayer() {
        return withSystem(new JsonObject().put("upper", GuestLayout.UPPER_LAYER));
    }

    /** For a container. Its files are changes from this time on, by the engine's clock, or else from the agent's start. */
    public AgentLaunch withChangesSince(Optional<Instant> time) {
        return withSystem(new JsonObject()
                .put(
                        "since",
                        time.map(since -> Instant.EPOCH.until(since, ChronoUnit.NANOS))
                                .orElse(null)));
    }

    private AgentLaunch withSystem(JsonObject system) {
        configuration.put("system", config.builds() ? null : system.put("image", image.identity()));
        return this;
    }

    public AgentLaunch inBubblewrap() {
        configuration.put("in_bwrap", true);
        return this;
    }

    /** For a watched disk whose /workspace and HOME are an overlay on this layer. */
    public AgentLaunch withSharedLayer(UnpackedLayer mounted) throws IOException {
        configuration
                .put("layer", mounted.agentConfiguration())
                .object("watched_disk")
                .put("inherited", mounted.layer().summary().sizeBytes());
        return this;
    }

    /** The name is that of a resource limit without RLIMIT_. */
    public AgentLaunch withRlimit(String name, long value) {
        rlimits.put(name, value);
        return this;
    }

    /** For a disk and volumes that have no size of their own. */
    public AgentLaunch withWatchedDisk(Collection<String> mountPoints, boolean isEmpty) {
        List<String> folders = config.builds()
                ? List.of("/")
                : Stream.of(GuestLayout.WORKSPACE, GuestLayout.HOME, GuestLayout.TMP)
                        .filter(folder -> !config.hasVolumeAt(folder))
                        .toList();
        List<JsonObject> areas = new ArrayList<>(
                List.of(new JsonObject().put("limit", config.diskBytes()).put("folders", folders)));
        config.volumes().stream()
                .filter(volume -> !volume.readOnly())
                .forEach(volume -> areas.add(
                        new JsonObject().put("limit", volume.sizeBytes()).put("folders", List.of(volume.path()))));
        configuration.put(
                "watched_disk",
                new JsonObject()
                        .put("areas", areas)
                        .put("empty", isEmpty && !config.writesVolumes())
                        .put(
                                "mounts",
                                Stream.concat(
                                                config.builds()
                                                        ? Stream.of("/dev", "/proc", "/sys", GuestLayout.TOOLS)
                                                        : mountPoints.stream(),
                                                config.volumes().stream().map(Attachment::path))
                                        .toList()));
        return withRlimit(
                "FSIZE",
                config.volumes().stream().mapToLong(Attachment::sizeBytes).reduce(config.diskBytes(), Math::max));
    }

    /** For a machine that sees its own cgroup, of either version, in the usual place. */
    public AgentLaunch withCgroupCounters() {
        // In a fixed order: a template is known by these bytes.
        configuration.put(
                "counters",
                new JsonObject()
                        .put(
                                "memory",
                                List.of(
                                        List.of("/sys/fs/cgroup/memory.events", "oom_kill"),
                                        List.of("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill")))
                        .put(
                                "processes",
                                List.of(
                                        List.of("/sys/fs/cgroup/pids.events", "max"),
                                        List.of("/sys/fs/cgroup/pids/pids.events", "max"))));
        return this;
    }

    /** For an agent that is a VM's PID 1, on machines that are this many times slower than usual. */
    public AgentLaunch inVm(JsonObject vm, String attachKey, int slowdown) {
        configuration.put("vm", vm).put("attach_key", attachKey).put("patience", slowdown);
        return withCgroupCounters().withProxies();
    }

    /** For an agent that outlives its connection, and accepts a new connection from any host that has the key. */
    public AgentLaunch inPod(String attachKey) {
        configuration.put("sidecar", true).put("attach_key", attachKey);
        return withCgroupCounters().withProxies();
    }

    /** For a machine whose only way out is the gateway. */
    public AgentLaunch withProxies() {
        configuration.put("default_ports", List.of(GuestLayout.PROXY_PORT, GuestLayout.MESSAGING_PORT, API_PORT));
        GuestLayout.proxyEnvironment().forEach(this::withVariable);
        withVariable("SANDBOX_API_URL", "http://127.0.0.1:" + API_PORT);
        return withVariable("SANDBOX_MCP_URL", "http://127.0.0.1:" + API_PORT + "/mcp");
    }

    /** For a machine on a disk that nobody has used. Its first Python imports the modules, unless it is for a build. */
    public AgentLaunch asUnused(boolean value, List<String> preload) {
        isUnused = value;
        configuration.putIfSet("preload", value && !config.builds() ? preload : List.of());
        return this;
    }

    /** For an agent that runs on another Python than its image's. The identity changes when that Python does. */
    public AgentLaunch withOtherPython(String identity) {
        variant = identity;
        return this;
    }

    public AgentLaunch withVariable(String name, String value) {
        configuration.object("environment").put(name, value);
        return this;
    }

    /** For a VM, whose template holds the compiled agent anyway. */
    public byte[] bundle() {
        // The same bundle boots used disks, and a VM is always told its owner's rights.
        withRootRefusal(ROOT_WITHHELD);
        return AgentBundle.agent(Json.bytes(configuration), new byte[0]);
    }

    /** Starts the agent. {@code errors} holds the machine's output outside the channel, to explain a failed start. */
    public Agent connect(Connection connection, OutputTail errors) throws IOException, InterruptedException {
        byte[] compiled = Bytecode.of(image, variant).read();
        return connect(
                connection, errors, () -> AgentBundle.agent(Json.bytes(configuration), compiled), compiled.length > 0);
    }

    /** Like {@link #connect}, for a fork server, which already has the agent's code and takes a line of JSON. */
    public Agent connectForked(Connection connection, OutputTail errors, JsonObject request)
            throws IOException, InterruptedException {
        return connect(
                connection,
                errors,
                () -> (Json.text(request.put("agent", configuration)) + "\n").getBytes(UTF_8),
                Files.exists(Bytecode.of(image, variant).file()));
    }

    /** The bytes that start a fork server for machines like this one. */
    public byte[] forkServerBundle(JsonObject settings) {
        return AgentBundle.forkServer(
                Json.bytes(settings), Bytecode.of(image, variant).read());
    }

    private Agent connect(Connection connection, OutputTail errors, Supplier<byte[]> greeting, boolean hasBytecode)
            throws IOException, InterruptedException {
        boolean withholdsRoot = mayRunPlantedCode();
        if (withholdsRoot) {
            withRootRefusal(ROOT_WITHHELD);
        }
        try {
            Agent agent = new Agent(Channel.open(connection, greeting.get(), START_DEADLINE), 1);
            if (withholdsRoot) {
                agent.markRootWithheld();
            }
            if (!hasBytecode && isUnused) {
                Bytecode.of(image, variant).takeFrom(agent);
            }
            return agent;
        } catch (ChannelClosedException e) {

            Thread.sleep(LAST_WORDS);
            throw new IOException(
                    e.getMessage() + " (image " + image.name()
                            + "; until the base image is built, an image needs Python 3.9 or later). " + errors.text(),
                    e);
        }
    }

    /**
     * Whether a user's code could run at startup. Python starts before the agent knows its sandbox's rights, and runs
     * code from places such as the user's site-packages. In an image that runs as root, such code gains nothing.
     */
    private boolean mayRunPlantedCode() {
        return !isUnused
                || !config.volumes().isEmpty()
                || !(Image.isOwn(image.name()) || image.config().runsAsRoot());
    }
}
