package io.agenticsandbox.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.FileAccess;
import io.agenticsandbox.Isolation;
import io.agenticsandbox.KubernetesSettings;
import io.agenticsandbox.RootAccess;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.VmSettings;
import io.agenticsandbox.schema.InvalidValueException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The settings, checked once.
 *
 * @param scopedToCall a call that names no sandbox is ephemeral
 */
public record Configuration(Settings settings, boolean scopedToCall, boolean coreToolsOnly, Values values) {
    private static final int MAX_COUNT = 1_000_000;
    static final long MIN_MEMORY = 64L << 20;
    static final long MIN_DISK = 8L << 20;

    /** Reads the settings. A shared server outlives its clients, so its sandboxes expire. */
    public static Configuration of(Values values, boolean shared) {
        Settings settings = Settings.defaults()
                .withMinIsolation(
                        Isolation.valueOf(upper(values.choice(Option.MIN_ISOLATION, List.of("container", "vm")))))
                .withImage(values.text(Option.IMAGE))
                .withPool(values.count(Option.POOL, 0, 1000))
                .withMaxPool(values.count(Option.MAX_POOL, 0, 1000))
                .withUndo(values.count(Option.UNDO, 0, 1000))
                .withPreload(modules(values))
                .withVcpu(values.count(Option.VCPU, 1, 1024))
                .withMemoryBytes(values.size(Option.MEMORY, MIN_MEMORY))
                .withDiskBytes(values.size(Option.DISK, MIN_DISK))
                .withGpu(values.isOn(Option.GPU))
                .withVm(vm(values))
                .withKubernetes(kubernetes(values))
                .withFiles(files(values))
                .withProfiles(Profiles.read(values))
                .withFamily(FamilyLimits.defaults()
                        .withSandboxes(values.count(Option.MAX_FAMILY, 1, MAX_COUNT))
                        .withMemoryBytes(values.size(Option.MAX_FAMILY_MEMORY, MIN_MEMORY))
                        .withDepth(values.count(Option.MAX_DEPTH, 0, 100))
                        .withCheckpoints(values.count(Option.MAX_CHECKPOINTS, 0, MAX_COUNT)))
                .withNetwork(NetworkOptions.read(values, shared))
                .withMaxMemoryBytes(values.size(Option.MAX_MEMORY, MIN_MEMORY))
                .withMaxDiskBytes(values.size(Option.MAX_DISK, MIN_DISK))
                .withAllowedImages(values.texts(Option.ALLOW_IMAGE))
                .withAllowBuild(values.isOn(Option.ALLOW_BUILD))
                .withRoot(RootAccess.valueOf(upper(values.choice(Option.ROOT, List.of("auto", "allow", "deny")))))
                .withMaxImages(values.count(Option.MAX_IMAGES, 0, MAX_COUNT))
                .withDurable(shared)
                .withMaxSandboxes(values.count(Option.MAX_SANDBOXES, 1, MAX_COUNT))
                .withQueueTimeout(values.duration(Option.QUEUE_TIMEOUT))
                .withMaxTimeout(values.duration(Option.MAX_TIMEOUT));
        settings = NamedImages.applyTo(
                values.isGiven(Option.BUILD_HOST) ? settings.withBuildHosts(values.texts(Option.BUILD_HOST)) : settings,
                values);
        settings = values.durationOrNever(
                        Option.HEALTH_INTERVAL, shared ? Optional.of(Duration.ofSeconds(10)) : Optional.empty())
                .map(settings::withHealthInterval)
                .orElse(settings);
        settings = runtime(values).map(settings::withRuntime).orElse(settings);
        settings = values.path(Option.STATE_DIR).map(settings::withStateDir).orElse(settings);
        settings = values.path(Option.SECRETS_KEY).map(settings::withSecretsKey).orElse(settings);
        settings = values.path(Option.CACHE_DIR).map(settings::withCacheDir).orElse(settings);
        Optional<Duration> defaultIdleTimeout = shared ? Optional.of(Duration.ofHours(1)) : Optional.empty();
        settings = values.durationOrNever(Option.IDLE_TIMEOUT, defaultIdleTimeout)
                .map(settings::withIdleTimeout)
                .orElse(settings);
        settings = values.isGiven(Option.MAX_VCPU)
                ? settings.withMaxVcpu(values.count(Option.MAX_VCPU, 1, 1024))
                : settings;
        settings = values.durationOrNever(
                        Option.MAX_LIFETIME, shared ? Optional.of(Duration.ofDays(1)) : Optional.empty())
                .map(settings::withMaxLifetime)
                .orElse(settings);
        // An explicit maximum also lowers the default size, unless the size is explicit too.
        settings = values.isGiven(Option.VCPU)
                ? settings
                : settings.withVcpu(
                        values.isGiven(Option.MAX_VCPU)
                                ? Math.min(settings.vcpu(), settings.maxVcpu())
                                : settings.vcpu());
        settings = values.isGiven(Option.MEMORY)
                ? settings
                : settings.withMemoryBytes(Math.min(settings.memoryBytes(), settings.maxMemoryBytes()));
        settings = values.isGiven(Option.DISK)
                ? settings
                : settings.withDiskBytes(Math.min(settings.diskBytes(), settings.maxDiskBytes()));
        if (values.spec().isPresent()) {
            settings = values.spec().get().applyTo(settings, values);
        }
        settings = values.isOn(Option.KEEP) && !shared ? settings.withPreserve(true) : settings;
        Duration retain = values.duration(Option.RETAIN);
        boolean scopedToCall =
                values.choice(Option.SCOPE, List.of("session", "call")).equals("call");
        return new Configuration(
                shared ? settings.withRetain(retain) : settings,
                scopedToCall,
                values.choice(Option.TOOLS, List.of("all", "core")).equals("core"),
                values);
    }

    /**
     * Returns the session's options. A preserved sandbox is found by name, so the session then uses the spec's name.
     */
    public SessionOptions ownSession() {
        return values.spec()
                .flatMap(Spec::name)
                .filter(name -> settings.preserve())
                .or(() -> values.isOn(Option.KEEP) ? Optional.of(nameOfProject()) : Optional.empty())
                .map(SessionOptions.defaults()::withDefaultSandbox)
                .orElse(SessionOptions.defaults());
    }

    /** The project is the workspace, or else the folder in which the client started the server. */
    private String nameOfProject() {
        Path folder = settings.files().workspace().orElse(Path.of("").toAbsolutePath());
        String name = String.valueOf(folder.getFileName()).replaceAll("[^A-Za-z0-9]+", "-");
        String digest = UUID.nameUUIDFromBytes(folder.toString().getBytes(UTF_8))
                .toString()
                .substring(0, 8);
        return "project-" + name.substring(0, Math.min(name.length(), 40)) + "-" + digest;
    }

    private static List<String> modules(Values values) {
        List<String> modules = values.texts(Option.PRELOAD).stream()
                .flatMap(text -> Stream.of(text.split(",")))
                .map(String::strip)
                .toList();
        if (!modules.stream().allMatch(name -> name.matches("\\w+(\\.\\w+)*"))) {
            throw values.wrong(Option.PRELOAD, "a module's name, such as matplotlib.pyplot");
        }
        return modules;
    }

    private static FileAccess files(Values values) {
        Map<String, Path> mounts = new HashMap<>();
        for (String mount : values.texts(Option.MOUNT)) {
            Matcher parts = Pattern.compile("(.+):(/[^:]*?)/?(:ro)?").matcher(mount);
            if (!parts.matches()
                    || mounts.put(parts.group(2), Values.toPath(parts.group(1)).toAbsolutePath()) != null) {
                throw values.wrong(
                        Option.MOUNT, "a folder, a colon and a path of its own inside, such as ./data:/data");
            }
        }
        FileAccess files = FileAccess.defaults()
                .withMaxWorkspaceBytes(values.size(Option.MAX_WORKSPACE, 1))
                .withWorkspaceIncludes(values.texts(Option.WORKSPACE_INCLUDE))
                .withAllowApply(values.isOn(Option.ALLOW_APPLY))
                .withApplyDotPaths(values.texts(Option.ALLOW_APPLY_PATH))
                .withReadable(values.folders(Option.ALLOW_READ))
                .withMounts(mounts);
        if (files.allowApply() && !values.isGiven(Option.WORKSPACE)) {
            throw new InvalidValueException("--allow-apply needs --workspace.");
        }
        if (!files.workspaceIncludes().isEmpty() && !values.isGiven(Option.WORKSPACE)) {
            throw new InvalidValueException("--workspace-include needs --workspace.");
        }
        files = values.isGiven(Option.WORKSPACE)
                ? files.withWorkspace(values.folders(Option.WORKSPACE).getLast())
                : files;
        return values.path(Option.OUTPUT_DIR).map(files::withOutputDir).orElse(files);
    }

    private static Optional<RuntimeKind> runtime(Values values) {
        List<String> names = Stream.concat(
                        Stream.of("auto"), Stream.of(RuntimeKind.values()).map(RuntimeKind::label))
                .toList();
        String name = values.choice(Option.RUNTIME, names);
        return name.equals("auto") ? Optional.empty() : Optional.of(RuntimeKind.valueOf(upper(name)));
    }

    private static VmSettings vm(Values values) {
        if (!values.texts(Option.GPU_DEVICE).stream()
                .allMatch(address -> address.matches("(\\p{XDigit}{4}:)?\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7]"))) {
            throw values.wrong(Option.GPU_DEVICE, "a PCI address such as 0000:01:00.0");
        }
        VmSettings vm = VmSettings.defaults()
                .withKvm(VmSettings.Kvm.valueOf(upper(values.choice(Option.KVM, List.of("auto", "off", "force")))))
                .withColdBoot(values.isOn(Option.COLD_BOOT))
                .withSlowdown(values.count(Option.SLOWDOWN, 1, 1000))
                .withGpuDevices(values.texts(Option.GPU_DEVICE));
        vm = values.path(Option.FIRECRACKER_DIR).map(vm::withFirecrackerDir).orElse(vm);
        vm = values.path(Option.KERNEL).map(vm::withKernel).orElse(vm);
        return values.path(Option.ROOTFS).map(vm::withRootfs).orElse(vm);
    }

    private static KubernetesSettings kubernetes(Values values) {
        String name = "[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?";
        KubernetesSettings cluster =
                KubernetesSettings.defaults().withReservedPercent(values.count(Option.KUBE_RESERVE, 1, 100));
        cluster = matching(values, Option.KUBE_CONTEXT, ".+")
                .map(cluster::withContext)
                .orElse(cluster);
        cluster = matching(values, Option.KUBE_NAMESPACE, name)
                .map(cluster::withNamespace)
                .orElse(cluster);
        cluster = matching(values, Option.KUBE_REGISTRY, "\\w[\\w.-]*(:\\d+)?(/[\\w.-]*)*")
                .map(cluster::withRegistry)
                .orElse(cluster);
        cluster = matching(values, Option.KUBE_RUNTIME_CLASS, name)
                .map(cluster::withRuntimeClass)
                .orElse(cluster);
        return matching(values, Option.KUBE_STORAGE_CLASS, name)
                .map(cluster::withStorageClass)
                .orElse(cluster);
    }

    private static Optional<String> matching(Values values, Option option, String form) {
        if (values.isGiven(option) && !values.text(option).matches(form)) {
            throw values.wrong(option, "a name that Kubernetes allows");
        }
        return values.isGiven(option) ? Optional.of(values.text(option)) : Optional.empty();
    }

    private static String upper(String word) {
        return word.toUpperCase(Locale.ROOT);
    }
}
