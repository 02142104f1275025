package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The options for a new sandbox. Immutable. */
public final class SandboxOptions implements Cloneable {
    /** What a child inherits from its parent. */
    public enum Inherit {
        /** A copy of /workspace and HOME, which holds the packages that the user installed. */
        FILES,
        /** On a VM, the memory, processes and disk. On other runtimes, the files and Python's variables. */
        STATE,
        NONE
    }

    private @Nullable String name;
    private Map<String, String> env = Map.of();
    private Inherit inherit = Inherit.FILES;
    private boolean ephemeral;
    private Map<String, String> labels = Map.of();
    private @Nullable String image;
    private @Nullable Integer vcpu;
    private @Nullable Long memoryBytes;
    private @Nullable Long diskBytes;
    private @Nullable Duration idleTimeout;
    private @Nullable List<String> allowedHosts;
    private @Nullable List<String> capabilities;
    private @Nullable List<String> writableFolders;
    private @Nullable String profile;
    private @Nullable String origin;
    private @Nullable RuntimeKind runtime;
    private @Nullable Boolean gpu;
    private @Nullable Boolean allowInternet;
    private Network.@Nullable Mode networkMode;
    private List<Integer> ingressPorts = List.of();
    private @Nullable List<IntegrationChoice> integrations;
    private @Nullable List<VolumeMount> volumes;
    private @Nullable Duration timeout;
    private @Nullable Boolean preserve;
    private @Nullable String account;
    private @Nullable String startCommand;

    private SandboxOptions() {}

    public static SandboxOptions defaults() {
        return new SandboxOptions();
    }

    public SandboxOptions withName(String value) {
        return with(copy -> copy.name = value);
    }

    /** Environment variables for everything that runs in the sandbox. */
    public SandboxOptions withEnv(Map<String, String> value) {
        return with(copy -> copy.env = Copies.of(value));
    }

    public SandboxOptions withInherit(Inherit value) {
        return with(copy -> copy.inherit = value);
    }

    /** An ephemeral sandbox is destroyed when it is closed. */
    public SandboxOptions withEphemeral(boolean value) {
        return with(copy -> copy.ephemeral = value);
    }

    public Optional<String> name() {
        return Optional.ofNullable(name);
    }

    public Map<String, String> env() {
        return env;
    }

    public Inherit inherit() {
        return inherit;
    }

    public boolean isEphemeral() {
        return ephemeral;
    }

    public SandboxOptions withLabels(Map<String, String> value) {
        return with(copy -> copy.labels = Copies.of(value));
    }

    public Map<String, String> labels() {
        return labels;
    }

    /** Sets the image. Like other unset options, it defaults to the parent's value, or else the operator's default. */
    public SandboxOptions withImage(String value) {
        return with(copy -> copy.image = value);
    }

    public Optional<String> image() {
        return Optional.ofNullable(image);
    }

    public SandboxOptions withVcpu(Integer value) {
        return with(copy -> copy.vcpu = value);
    }

    public Optional<Integer> vcpu() {
        return Optional.ofNullable(vcpu);
    }

    public SandboxOptions withMemoryBytes(Long value) {
        return with(copy -> copy.memoryBytes = value);
    }

    public Optional<Long> memoryBytes() {
        return Optional.ofNullable(memoryBytes);
    }

    public SandboxOptions withDiskBytes(Long value) {
        return with(copy -> copy.diskBytes = value);
    }

    public Optional<Long> diskBytes() {
        return Optional.ofNullable(diskBytes);
    }

    public SandboxOptions withIdleTimeout(Duration value) {
        return with(copy -> copy.idleTimeout = value);
    }

    public Optional<Duration> idleTimeout() {
        return Optional.ofNullable(idleTimeout);
    }
    /** A subset of the hosts that the parent, or else the operator, allows. Defaults to all of them. */
    public SandboxOptions withAllowedHosts(List<String> value) {
        return with(copy -> copy.allowedHosts = List.copyOf(value));
    }

    public Optional<List<String>> allowedHosts() {
        return Optional.ofNullable(allowedHosts);
    }

    /** A subset of the capabilities that the parent, or else the operator, allows. See {@link #withAllowedHosts}. */
    public SandboxOptions withCapabilities(List<String> value) {
        return with(copy -> copy.capabilities = List.copyOf(value));
    }

    public Optional<List<String>> capabilities() {
        return Optional.ofNullable(capabilities);
    }

    /** Makes /workspace read-only, except for these folders in it. */
    public SandboxOptions withWritableFolders(List<String> value) {
        return with(copy -> copy.writableFolders = List.copyOf(value));
    }

    public Optional<List<String>> writableFolders() {
        return Optional.ofNullable(writableFolders);
    }

    /** One of the operator's profiles. */
    public SandboxOptions withProfile(String value) {
        return with(copy -> copy.profile = value);
    }

    public Optional<String> profile() {
        return Optional.ofNullable(profile);
    }

    /**
     * The state to start from: SANDBOX, SANDBOX@CHECKPOINT or a snapshot's id. The new sandbox's rights cannot exceed
     * the origin's.
     */
    public SandboxOptions withOrigin(String value) {
        return with(copy -> copy.origin = value);
    }

    public Optional<String> origin() {
        return Optional.ofNullable(origin);
    }

    /** Selects a runtime that isolates at least as well as the server's. Allowed only if the operator named none. */
    public SandboxOptions withRuntime(RuntimeKind value) {
        return with(copy -> copy.runtime = value);
    }

    public Optional<RuntimeKind> runtime() {
        return Optional.ofNullable(runtime);
    }

    public SandboxOptions withGpu(Boolean value) {
        return with(copy -> copy.gpu = value);
    }

    public Optional<Boolean> gpu() {
        return Optional.ofNullable(gpu);
    }

    public SandboxOptions withAllowInternet(Boolean value) {
        return with(copy -> copy.allowInternet = value);
    }

    public Optional<Boolean> allowInternet() {
        return Optional.ofNullable(allowInternet);
    }

    /** Must match the server's network mode. */
    public SandboxOptions withNetworkMode(Network.Mode value) {
        return with(copy -> copy.networkMode = value);
    }

    public Optional<Network.Mode> networkMode() {
        return Optional.ofNullable(networkMode);
    }

    /** Ports that are exposed when the sandbox starts. */
    public SandboxOptions withIngressPorts(List<Integer> value) {
        return with(copy -> copy.ingressPorts = List.copyOf(value));
    }

    public List<Integer> ingressPorts() {
        return ingressPorts;
    }

    /** Selects integrations. Defaults to the parent's, or else the server's. */
    public SandboxOptions withIntegrations(List<IntegrationChoice> value) {
        return with(copy -> copy.integrations = List.copyOf(value));
    }

    public Optional<List<IntegrationChoice>> integrations() {
        return Optional.ofNullable(integrations);
    }

    /** Volumes for a top-level sandbox. A child or a copy gets only its source's read-only volumes. */
    public SandboxOptions withVolumes(List<VolumeMount> value) {
        return with(copy -> copy.volumes = List.copyOf(value));
    }

    public Optional<List<VolumeMount>> volumes() {
        return Optional.ofNullable(volumes);
    }

    /** How long the machine may run. The sandbox is then deleted, unless it is preserved. */
    public SandboxOptions withTimeout(Duration value) {
        return with(copy -> copy.timeout = value);
    }

    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeout);
    }

    /**
     * A preserved sandbox is stopped instead of deleted, outlasts its server, and keeps its files until it is deleted
     * explicitly.
     */
    public SandboxOptions withPreserve(Boolean value) {
        return with(copy -> copy.preserve = value);
    }

    public Optional<Boolean> preserve() {
        return Optional.ofNullable(preserve);
    }

    /**
     * Renames the sandbox's user, whose HOME and working folder become /home/NAME. On a read-only system, HOME is
     * unchanged and becomes the working folder. Children and copies have the same account.
     */
    public SandboxOptions withAccount(String value) {
        return with(copy -> copy.account = value);
    }

    public Optional<String> account() {
        return Optional.ofNullable(account);
    }

    /** A bash line that runs in the background each time the sandbox starts. Children do not inherit it. */
    public SandboxOptions withStartCommand(String value) {
        return with(copy -> copy.startCommand = value);
    }

    public Optional<String> startCommand() {
        return Optional.ofNullable(startCommand);
    }

    private SandboxOptions with(Consumer<SandboxOptions> change) {
        return Copies.changed(super::clone, change);
    }
}
