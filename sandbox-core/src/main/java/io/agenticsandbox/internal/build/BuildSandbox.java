package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageConfig;
import io.agenticsandbox.internal.image.Layer;
import io.agenticsandbox.internal.image.LayerWriter;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Runs one build's steps inside its sandbox, under a single deadline. */
final class BuildSandbox {
    private static final Duration MAX_BUILD_TIME = Duration.ofHours(1);
    private static final int MAX_PATH_VARIABLE_LENGTH = 16 << 10;

    /** Installs go to the system's folders, and their caches to /tmp, which is no part of the image. */
    private static final Map<String, String> AS_ROOT = Map.of(
            "USER",
            "root",
            "APT_CONFIG",
            StepCommand.APT_SETTINGS,
            "DEBIAN_FRONTEND",
            "noninteractive",
            "NPM_CONFIG_PREFIX",
            "/usr/local",
            "NPM_CONFIG_CACHE",
            "/tmp/.npm",
            "XDG_CACHE_HOME",
            "/tmp/.cache",
            "PIP_NO_CACHE_DIR",
            "1",
            "PIP_ROOT_USER_ACTION",
            "ignore");

    private final Agent agent;
    private final MachineConfig config;
    private final GatewayAccount account;
    private final Consumer<String> log;
    private final long deadline = System.nanoTime() + MAX_BUILD_TIME.toNanos();
    private final Map<String, String> environment = new TreeMap<>();
    private String user = "";
    private String workdir = "";

    BuildSandbox(Agent agent, MachineConfig config, GatewayAccount account, Consumer<String> log) {
        this.agent = agent;
        this.config = config;
        this.account = account;
        this.log = log;
    }

    /** Writes the layer into a folder, and gives the image's configuration. */
    ImageConfig build(
            Image base, Optional<Layer> earlier, List<ImageRecipe.Step> steps, SavedSandboxes saved, Path folder)
            throws IOException, InterruptedException {
        use(base.config());
        agent.call(
                Agent.request("begin_layer").put("left_out", LayerWriter.LEFT_OUT),
                timeLeft(),
                null,
                Agent.Receiver.NONE);
        runTool("Setting up the build", StepCommand.CONFIGURE_APT.words(), InputStream.nullInputStream());
        if (earlier.isPresent()) {
            restore(earlier.get());
        }
        for (int index = 0; index < steps.size(); index++) {
            ImageRecipe.Step step = steps.get(index);
            String name = "Step " + (index + 1) + " of " + steps.size() + " (" + StepCommand.titleOf(step) + ")";
            log.accept(name);
            switch (step) {
                case ImageRecipe.Env env -> env.variables().forEach(this::set);
                case ImageRecipe.Dockerfile dockerfile ->
                    use(new DockerfileSteps(this, dockerfile, new ImageConfig(environment, user, workdir), log).run());
                case ImageRecipe.Saved state -> saved.restore(state, agent);
                default -> {
                    run(name, StepCommand.of(step).orElseThrow());
                    giveFoldersToUser();
                }
            }
        }
        if (!base.hasTools() && base.config().user().isEmpty() && user.isEmpty()) {
            run("Every sandbox needs python3 on its PATH, and starting it after the steps", StepCommand.TRY_PYTHON);
        }
        save(folder);
        return new ImageConfig(environment, user, workdir);
    }

    /** Runs one of the agent's own programs as root. */
    void runTool(String name, List<String> words, InputStream input) throws InterruptedException {
        String path = GuestLayout.TOOLS_PATH + ":" + environment.getOrDefault("PATH", "");
        run(name, execute(words, "/", Map.of("PATH", path)).put("privileged", true), input);
    }

    /** Runs a command as Docker would: with the image's variables, and no folders of the sandbox user's. */
    void runAs(String name, List<String> words, String asUser, String folder, Map<String, String> variables)
            throws InterruptedException {
        Map<String, String> all = new TreeMap<>(Map.of("APT_CONFIG", StepCommand.APT_SETTINGS));
        all.putAll(variables);
        run(name, execute(words, folder, all).put("user", asUser), InputStream.nullInputStream());
    }

    private void use(ImageConfig image) {
        environment.putAll(image.environment());
        user = image.user();
        workdir = image.workdir();
    }

    /** Gives /workspace and HOME to the sandbox user, because build steps write there as root. */
    private void giveFoldersToUser() throws InterruptedException {
        boolean hasOwnUser = !user.isEmpty() && !new ImageConfig(environment, user, workdir).runsAsRoot();
        List<String> chown = List.of(
                "find",
                GuestLayout.WORKSPACE,
                GuestLayout.HOME,
                "-user",
                "0",
                "-exec",
                "chown",
                "-h",
                hasOwnUser ? user : GuestLayout.UID + ":" + GuestLayout.UID,
                "{}",
                "+");
        runTool("Giving /workspace and HOME to the sandbox's user", chown, InputStream.nullInputStream());
    }

    /**
     * Sets a variable. Values are not expanded, except for the reference to PATH that most recipes use to extend it.
     */
    private void set(String name, String value) {
        String path = environment.getOrDefault("PATH", GuestLayout.SYSTEM_PATH);
        String expanded = name.equals("PATH") ? value.replaceAll("\\$\\{PATH}|\\$PATH\\b", "\0") : value;
        if (name.equals("PATH")
                && expanded.length()
                                + path.length()
                                        * expanded.chars()
                                                .filter(one -> one == 0)
                                                .count()
                        > MAX_PATH_VARIABLE_LENGTH) {
            throw new SandboxException(
                    TOO_LARGE, "env makes PATH longer than " + MAX_PATH_VARIABLE_LENGTH + " characters.");
        }
        environment.put(name, expanded.replace("\0", path));
    }

    private void restore(Layer layer) throws IOException, InterruptedException {
        log.accept("Taking the earlier steps from the cache");
        try (InputStream removed = Files.newInputStream(layer.removed());
                InputStream archive = Files.newInputStream(layer.archive())) {
            List<InputStream> parts = List.of(removed, new ByteArrayInputStream(new byte[] {'\n'}), archive);
            runTool(
                    "Restoring the earlier steps",
                    AgentBundle.restoreLayerCommand(),
                    new SequenceInputStream(Collections.enumeration(parts)));
        }
        use(layer.config());
    }

    private void save(Path folder) throws IOException, InterruptedException {
        log.accept("Saving the changes");
        try (LayerWriter layer = new LayerWriter(folder, config.diskBytes())) {
            agent.call(
                    Agent.request("send_layer").put("left_out", LayerWriter.LEFT_OUT),
                    timeLeft(),
                    null,
                    frame -> layer.write(frame.payload()));
            log.accept("The changes take " + Math.ceilDiv(layer.finish(), 1 << 20) + " MiB");
        }
    }

    private void run(String name, StepCommand command) throws InterruptedException {
        run(name, execute(command.words(), "/", variables()), command.input());
    }

    private static JsonObject execute(List<String> words, String folder, Map<String, String> variables) {
        return Agent.request("execute")
                .put("command", words)
                .put("cwd", folder)
                .put("env", variables)
                .put("stream", true);
    }

    private void run(String name, JsonObject request, InputStream input) throws InterruptedException {
        Duration timeout = timeLeft();
        request.put("timeout", timeout.toSeconds());
        StepOutput output = new StepOutput(log);
        JsonObject answer;
        try {
            answer = agent.call(request, timeout, input, frame -> output.add(frame.payload()));
        } catch (SandboxException e) {
            String reason = e.code() == ErrorCode.SANDBOX_LOST
                    ? "its sandbox was lost, perhaps for lack of memory."
                    : e.getMessage();
            throw new SandboxException(e.code(), name + " failed: " + reason + " " + output.end(), e);
        }
        String last = output.end();
        List<String> hints = hints(answer);
        hints.forEach(log);
        long exitCode = answer.integer("exit_code").orElse(-1L);
        if (exitCode != 0 || answer.flag("timed_out")) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    name + " failed with exit code " + exitCode + "."
                            + hints.stream().map(hint -> " " + hint).collect(Collectors.joining())
                            + (last.isEmpty() ? "" : " Its last output:\n" + last));
        }
    }

    /** Returns hints about causes of failure that the step's output does not show. */
    private List<String> hints(JsonObject answer) {
        List<String> hints = new ArrayList<>();
        // Replaces the gateway's advice, which applies to sandboxes and not to builds.
        account.takeNotices()
                .forEach(notice -> hints.add(notice.replaceFirst(
                        "^The network refused (\\S+)\\. .*",
                        "The network refused $1. The operator can allow it with --build-host $1.")));
        List<String> limits = answer.strings("limits_hit");
        if (limits.contains("memory")) {
            hints.add("It reached the limit of " + Quantities.formatSize(config.memoryBytes())
                    + " of memory (--memory).");
        }
        if (limits.contains("processes")) {
            hints.add("It reached the limit of " + GuestLayout.MAX_PROCESSES + " processes.");
        }
        if (limits.contains("disk")) {
            hints.add("It filled its disk of " + Quantities.formatSize(config.diskBytes()) + " (--max-disk).");
        }
        if (answer.flag("timed_out")) {
            hints.add("A build may take " + Quantities.formatDuration(MAX_BUILD_TIME) + ".");
        }
        return hints;
    }

    /**
     * Returns the variables sent with each command. The agent sets the gateway's variables itself. Neither set is
     * written to the image.
     */
    private Map<String, String> variables() {
        Map<String, String> variables = GuestLayout.environment(environment, config.vcpu());
        variables.keySet().removeAll(GuestLayout.proxyEnvironment().keySet());
        variables.putAll(AS_ROOT);
        variables.put("PATH", environment.getOrDefault("PATH", GuestLayout.SYSTEM_PATH));
        return variables;
    }

    private Duration timeLeft() {
        return Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
    }
}
