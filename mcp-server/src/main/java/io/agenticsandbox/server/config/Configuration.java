package io.agenticsandbox.server.config;

import io.agenticsandbox.VmSettings;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The settings, checked once.
 *
 * @param scopedToCall a call that names no sandbox is ephemeral
 */
public record Configuration(Settings settings, boolean scopedToCall, Values values) {
    private static final int MOST = 1_000_000;
    private static final long LEAST_MEMORY = 64L << 20;
    private static final long LEAST_DISK = 8L << 20;

    /** A shared server outlives its clients, so its sandboxes expire. */
    public static Configuration of(Values values, boolean shared) {
        Settings settings = Settings.defaults()
                .withMinIsolation(
                        Isolation.valueOf(upper(values.choice(Option.MIN_ISOLATION, List.of("container", "vm")))))
                .withImage(values.text(Option.IMAGE))
                .withPool(values.count(Option.POOL, 0, 1000))
                .withVcpu(values.count(Option.VCPU, 1, 1024))
                .withMemoryBytes(values.size(Option.MEMORY, LEAST_MEMORY))
                .withDiskBytes(values.size(Option.DISK, LEAST_DISK))
                .withGpu(values.isOn(Option.GPU))
.withVm(vm(values))
.withMaxSandboxes(values.count(Option.MAX_SANDBOXES, 1, MOST))
                .withQueueTimeout(values.duration(Option.QUEUE_TIMEOUT))
                .withMaxTimeout(values.duration(Option.MAX_TIMEOUT));
        settings = runtime(values).map(settings::withRuntime).orElse(settings);
        settings = values.path(Option.STATE_DIR).map(settings::withStateDir).orElse(settings);
        settings = values.path(Option.CACHE_DIR).map(settings::withCacheDir).orElse(settings);
        Optional<Duration> usualIdleTimeout = shared ? Optional.of(Duration.ofHours(1)) : Optional.empty();
        settings = values.durationOrNever(Option.IDLE_TIMEOUT, usualIdleTimeout)
                .map(settings::withIdleTimeout)
                .orElse(settings);
        Duration retain = values.duration(Option.RETAIN);
        boolean scopedToCall =
                values.choice(Option.SCOPE, List.of("session", "call")).equals("call");
        return new Configuration(shared ? settings.withRetain(retain) : settings, scopedToCall, values);
    }

    private static Optional<RuntimeKind> runtime(Values values) {
        List<String> names = Stream.concat(
                        Stream.of("auto"), Stream.of(RuntimeKind.values()).map(RuntimeKind::label))
                .toList();
        String name = values.choice(Option.RUNTIME, names);
        return name.equals("auto") ? Optional.empty() : Optional.of(RuntimeKind.valueOf(upper(name)));
    }

    private static VmSettings vm(Values values) {
    if (!values.texts(Option.GPU_DEVICE).stream().allMatch(address -> address.matches("(\\p{XDigit}{4}:)?\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7]"))) {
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

private static String upper(String word) {
        return word.toUpperCase(Locale.ROOT);
    }
}
