package io.agenticsandbox;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The operator's settings. Immutable. */
public final class Settings implements Cloneable {
    public static final String BASE_IMAGE = "base";

    private @Nullable RuntimeKind runtime;
    private Isolation minIsolation = Isolation.CONTAINER;
    private String image = BASE_IMAGE;
    private int pool = 2;
    private int vcpu = 2;
    private long memoryBytes = 1L << 30;
    private long diskBytes = 5L << 30;
    private int maxSandboxes = 64;
    private Duration queueTimeout = Duration.ofSeconds(30);
    private @Nullable Duration idleTimeout;
    private @Nullable Duration retain;
    private Duration maxTimeout = Duration.ofHours(1);
    private Path stateDir = userFolder("XDG_STATE_HOME", ".local/state");
    private Path cacheDir = userFolder("XDG_CACHE_HOME", ".cache");
    private boolean gpu;
    private VmSettings vm = VmSettings.defaults();
    private KubernetesSettings kubernetes = KubernetesSettings.defaults();
    private FileAccess files = FileAccess.defaults();
    private int maxVcpu = Runtime.getRuntime().availableProcessors();
    private long maxMemoryBytes = 8L << 30;
    private long maxDiskBytes = 50L << 30;
    private List<String> allowedImages = List.of();
    private @Nullable Duration maxLifetime;
    private Network network = Network.defaults();
    private Map<String, String> env = Map.of();
    private @Nullable List<String> capabilities;
    private FamilyLimits family = FamilyLimits.defaults();
    private Map<String, SandboxOptions> profiles = Map.of();
    private boolean durable = false;
    private boolean preserve = false;
    private List<VolumeMount> volumes = List.of();
    private @Nullable Duration healthInterval;
    private boolean allowBuild = false;
    private RootAccess root = RootAccess.AUTO;
    private List<String> buildHosts = List.of("@debian", "@ubuntu", "@python", "@node");
    private int maxImages = 16;
    private @Nullable Path secretsKey;
    private @Nullable String startCommand;
    private Map<String, ImageRecipe> images = Map.of();
    private Map<String, Integer> imagePools = Map.of();
    private int maxPool = 8;
    private int undo;
    private List<String> preload = List.of();

    private Settings() {}

    public static Settings defaults() {
        return new Settings();
    }

    /** Selects a runtime, with no fallback. By default, the first runtime that works is used. */
    public Settings withRuntime(RuntimeKind value) {
        return with(copy -> copy.runtime = value);
    }

    public Optional<RuntimeKind> runtime() {
        return Optional.ofNullable(runtime);
    }

    public Settings withMinIsolation(Isolation value) {
        return with(copy -> copy.minIsolation = value);
    }

    public Isolation minIsolation() {
        return minIsolation;
    }

    /** {@link #BASE_IMAGE}, browser, claude-code, or an image of the local Docker engine or a registry. */
    public Settings withImage(String value) {
        return with(copy -> copy.image = value);
    }

    public String image() {
        return image;
    }

    /** How many started sandboxes the pool keeps ready for callers; 0 turns the pool off. */
    public Settings withPool(int value) {
        return with(copy -> copy.pool = value);
    }

    public int pool() {
        return pool;
    }

    public Settings withVcpu(int value) {
        return with(copy -> copy.vcpu = value);
    }

    public int vcpu() {
        return vcpu;
    }

    public Settings withMemoryBytes(long value) {
        return with(copy -> copy.memoryBytes = value);
    }

    public long memoryBytes() {
        return memoryBytes;
    }

    public Settings withDiskBytes(long value) {
        return with(copy -> copy.diskBytes = value);
    }

    public long diskBytes() {
        return diskBytes;
    }

    /** How many sandboxes may run at once, not counting the pool. */
    public Settings withMaxSandboxes(int value) {
        return with(copy -> copy.maxSandboxes = value);
    }

    public int maxSandboxes() {
        return maxSandboxes;
    }

    /** How long a call waits for a free slot, or for an image that is being built. */
    public Settings withQueueTimeout(Duration value) {
        return with(copy -> copy.queueTimeout = value);
    }

    public Duration queueTimeout() {
        return queueTimeout;
    }

    /** How long a sandbox may be idle. If unset, idle sandboxes are kept. */
    public Settings withIdleTimeout(Duration value) {
        return with(copy -> copy.idleTimeout = value);
    }

    public Optional<Duration> idleTimeout() {
        return Optional.ofNullable(idleTimeout);
    }

    /** If set, an idle named sandbox is only stopped, and its files are kept this long. */
    public Settings withRetain(Duration value) {
        return with(copy -> copy.retain = value);
    }

    public Optional<Duration> retain() {
        return Optional.ofNullable(retain);
    }

    /** The maximum duration of a call. */
    public Settings withMaxTimeout(Duration value) {
        return with(copy -> copy.maxTimeout = value);
    }

    public Duration maxTimeout() {
        return maxTimeout;
    }

    public Settings withStateDir(Path value) {
        return with(copy -> copy.stateDir = value.toAbsolutePath().normalize());
    }

    public Path stateDir() {
        return stateDir;
    }

    public Settings withCacheDir(Path value) {
        return with(copy -> copy.cacheDir = value.toAbsolutePath().normalize());
    }

    public Path cacheDir() {
        return cacheDir;
    }
    /** Gives each sandbox the host's GPUs. */
    public Settings withGpu(boolean value) {
        return with(copy -> copy.gpu = value);
    }

    public boolean gpu() {
        return gpu;
    }

    public Settings withVm(VmSettings value) {
        return with(copy -> copy.vm = value);
    }

    public VmSettings vm() {
        return vm;
    }

    public Settings withKubernetes(KubernetesSettings value) {
        return with(copy -> copy.kubernetes = value);
    }

    public KubernetesSettings kubernetes() {
        return kubernetes;
    }

    public Settings withFiles(FileAccess value) {
        return with(copy -> copy.files = value);
    }

    public FileAccess files() {
        return files;
    }

    /** This and the other size maximums apply to each sandbox. A maximum is never below the default size. */
    public Settings withMaxVcpu(int value) {
        return with(copy -> copy.maxVcpu = value);
    }

    public int maxVcpu() {
        return maxVcpu;
    }

    public Settings withMaxMemoryBytes(long value) {
        return with(copy -> copy.maxMemoryBytes = value);
    }

    public long maxMemoryBytes() {
        return maxMemoryBytes;
    }

    public Settings withMaxDiskBytes(long value) {
        return with(copy -> copy.maxDiskBytes = value);
    }

    public long maxDiskBytes() {
        return maxDiskBytes;
    }

    /** The images that callers may ask for, as names or patterns, besides the default and the base image. */
    public Settings withAllowedImages(List<String> value) {
        return with(copy -> copy.allowedImages = List.copyOf(value));
    }

    public List<String> allowedImages() {
        return allowedImages;
    }

    /** How long a machine may run. The sandbox is then stopped, and keeps its files. */
    public Settings withMaxLifetime(Duration value) {
        return with(copy -> copy.maxLifetime = value);
    }

    public Optional<Duration> maxLifetime() {
        return Optional.ofNullable(maxLifetime);
    }

    public Settings withNetwork(Network value) {
        return with(copy -> copy.network = value);
    }

    public Network network() {
        return network;
    }

    /** Variables of every top-level sandbox. */
    public Settings withEnv(Map<String, String> value) {
        return with(copy -> copy.env = Map.copyOf(value));
    }

    public Map<String, String> env() {
        return env;
    }
    /** The capabilities that sandboxes may have. Defaults to all. */
    public Settings withCapabilities(List<String> value) {
        return with(copy -> copy.capabilities = List.copyOf(value));
    }

    public Optional<List<String>> capabilities() {
        return Optional.ofNullable(capabilities);
    }

    public Settings withFamily(FamilyLimits value) {
        return with(copy -> copy.family = value);
    }

    public FamilyLimits family() {
        return family;
    }

    /** Named sets of rights and sizes that a caller may choose, and narrow further. */
    public Settings withProfiles(Map<String, SandboxOptions> value) {
        return with(copy -> copy.profiles = Map.copyOf(value));
    }

    public Map<String, SandboxOptions> profiles() {
        return profiles;
    }

    /** Named and launched sandboxes outlast the server, and sandboxes keep logs. */
    public Settings withDurable(boolean value) {
        return with(copy -> copy.durable = value);
    }

    public boolean durable() {
        return durable;
    }

    /** Every named top-level sandbox is preserved. */
    public Settings withPreserve(boolean value) {
        return with(copy -> copy.preserve = value);
    }

    public boolean preserve() {
        return preserve;
    }

    /** The volumes of the operator's top-level sandboxes, unless a sandbox names its own. */
    public Settings withVolumes(List<VolumeMount> value) {
        return with(copy -> copy.volumes = List.copyOf(value));
    }

    public List<VolumeMount> volumes() {
        return volumes;
    }

    /** How often machines are checked. If unset, a dead machine is replaced at its sandbox's next call. */
    public Settings withHealthInterval(Duration value) {
        return with(copy -> copy.healthInterval = value);
    }

    public Optional<Duration> healthInterval() {
        return Optional.ofNullable(healthInterval);
    }

    /** Callers may build images, which runs their steps as root inside a sandbox. */
    public Settings withAllowBuild(boolean value) {
        return with(copy -> copy.allowBuild = value);
    }

    public boolean allowBuild() {
        return allowBuild;
    }

    public Settings withRoot(RootAccess value) {
        return with(copy -> copy.root = value);
    }

    public RootAccess root() {
        return root;
    }

    /** Hosts that a build may reach in addition to its tenant's allowed hosts. */
    public Settings withBuildHosts(List<String> value) {
        return with(copy -> copy.buildHosts = List.copyOf(value));
    }

    public List<String> buildHosts() {
        return buildHosts;
    }

    /** The maximum number of built images for each tenant. */
    public Settings withMaxImages(int value) {
        return with(copy -> copy.maxImages = value);
    }

    public int maxImages() {
        return maxImages;
    }

    /** Images that every tenant may use by name. They are built when first needed. */
    public Settings withImages(Map<String, ImageRecipe> value) {
        return with(copy -> copy.images = Map.copyOf(value));
    }

    public Map<String, ImageRecipe> images() {
        return images;
    }

    /** The pool size for each image other than the default. */
    public Settings withImagePools(Map<String, Integer> value) {
        return with(copy -> copy.imagePools = Map.copyOf(value));
    }

    public Map<String, Integer> imagePools() {
        return imagePools;
    }

    /** The size that a pool can grow to while callers find it empty. Never below the pool's configured size. */
    public Settings withMaxPool(int value) {
        return with(copy -> copy.maxPool = value);
    }

    public int maxPool() {
        return maxPool;
    }

    /** How many calls {@link Sandbox#undo} can revert in each sandbox. */
    public Settings withUndo(int value) {
        return with(copy -> copy.undo = value);
    }

    public int undo() {
        return undo;
    }

    /** Python modules that new sandboxes of the default image have imported already. */
    public Settings withPreload(List<String> value) {
        return with(copy -> copy.preload = List.copyOf(value));
    }

    public List<String> preload() {
        return preload;
    }

    /** The key file that encrypts tenants' secrets. Defaults to secrets.key in the state folder. */
    public Settings withSecretsKey(Path value) {
        return with(copy -> copy.secretsKey = value.toAbsolutePath());
    }

    public Optional<Path> secretsKey() {
        return Optional.ofNullable(secretsKey);
    }

    /** The default start command for top-level sandboxes. See {@link SandboxOptions#withStartCommand}. */
    public Settings withStartCommand(String value) {
        return with(copy -> copy.startCommand = value);
    }

    public Optional<String> startCommand() {
        return Optional.ofNullable(startCommand);
    }

    private Settings with(Consumer<Settings> change) {
        return Copies.changed(super::clone, change);
    }

    private static Path userFolder(String variable, String fallback) {
        String chosen = System.getenv().getOrDefault(variable, "");
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        return (chosen.startsWith("/") ? Path.of(chosen) : Path.of(home, fallback)).resolve("agentic-sandbox");
    }
}
