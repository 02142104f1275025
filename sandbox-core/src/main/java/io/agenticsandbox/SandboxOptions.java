package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a new sandbox should be like. Immutable. */
public final class SandboxOptions implements Cloneable {
    /** What a child takes over from its parent. */
    public enum Inherit {
        /** A copy of /workspace and HOME, which holds the packages that the user installed. */
        FILES,
        /** On a VM, all of it: memory, processes and disk. Elsewhere, the files and Python's variables. */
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
    private @Nullable String profile;
    private @Nullable String origin;

    private SandboxOptions() {}

    public static SandboxOptions defaults() {
        return new SandboxOptions();
    }

    public SandboxOptions withName(String value) {
        return with(copy -> copy.name = value);
    }

    /** Variables for all that runs in it. */
    public SandboxOptions withEnv(Map<String, String> value) {
        return with(copy -> copy.env = Map.copyOf(value));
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
        return with(copy -> copy.labels = Map.copyOf(value));
    }

    public Map<String, String> labels() {
        return labels;
    }

    /** What is not set is as in the parent, or else as the operator's default. */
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
    /** Some of the hosts that the parent, or else the operator, allows. Without it, all of them. */
    public SandboxOptions withAllowedHosts(List<String> value) {
        return with(copy -> copy.allowedHosts = List.copyOf(value));
    }

    public Optional<List<String>> allowedHosts() {
        return Optional.ofNullable(allowedHosts);
    }

    /** The same for capabilities. */
    public SandboxOptions withCapabilities(List<String> value) {
        return with(copy -> copy.capabilities = List.copyOf(value));
    }

    public Optional<List<String>> capabilities() {
        return Optional.ofNullable(capabilities);
    }
    /** One of the operator's profiles. */
    public SandboxOptions withProfile(String value) {
        return with(copy -> copy.profile = value);
    }

    public Optional<String> profile() {
        return Optional.ofNullable(profile);
    }

    /** SANDBOX or SANDBOX@CHECKPOINT, whose state a created sandbox starts from, and whose rights it stays within. */
    public SandboxOptions withOrigin(String value) {
        return with(copy -> copy.origin = value);
    }

    public Optional<String> origin() {
        return Optional.ofNullable(origin);
    }

    private SandboxOptions with(Consumer<SandboxOptions> change) {
        return Copies.changed(super::clone, change);
    }
}
