package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.VmSettings;
import io.agenticsandbox.internal.os.Platform;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Decides, without starting a guest, whether KVM may be used. */
public final class Kvm {
    public static final Path DEVICE = Path.of("/dev/kvm");

    /** Why KVM is not used, and how to fix that. */
    public record Obstacle(String reason, String remedy) {}

    private Kvm() {}

    public static Optional<Obstacle> obstacle(VmSettings settings) {
        return obstacle(settings.kvm(), DEVICE, Platform.isArm() ? Optional.empty() : Optional.of(processor()));
    }

    /** The flags are an x86 processor's. */
    static Optional<Obstacle> obstacle(VmSettings.Kvm use, Path device, Optional<String> flags) {
        if (use != VmSettings.Kvm.AUTO) {
            return use == VmSettings.Kvm.FORCE
                    ? Optional.empty()
                    : Optional.of(new Obstacle("KVM is turned off", "Leave out --kvm off."));
        }
        if (!Files.exists(device)) {
            return Optional.of(new Obstacle(
                    "there is no " + device,
                    "Enable virtualisation in the firmware, or nested virtualisation in the cloud."));
        }
        // A paravirtual KVM opens too, but cannot run an ordinary kernel.
        if (flags.isPresent()
                && !Pattern.compile("\\b(vmx|svm)\\b").matcher(flags.get()).find()) {
            return Optional.of(new Obstacle(
                    "the processor shows neither vmx nor svm", "If KVM works here all the same, pass --kvm force."));
        }
        try (FileChannel unused = FileChannel.open(device, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of(
                    new Obstacle(device + " does not open", "Add this user to the kvm group and log in again."));
        }
    }

    /** The first processor's model and features. */
    static String processor() {
        return Platform.kernelFile(Path.of("/proc/cpuinfo"))
                .lines()
                .takeWhile(line -> !line.isBlank())
                .filter(line ->
                        line.matches("(model|stepping|microcode|flags|Features|CPU (part|revision|implementer)).*"))
                .collect(Collectors.joining("\n"));
    }
}
