package io.agenticsandbox.internal.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Facts about the host that the server runs on. */
public final class Platform {
    private Platform() {}

    public static boolean isLinux() {
        return System.getProperty("os.name").equals("Linux");
    }

    public static boolean isArm() {
        return System.getProperty("os.arch").equals("aarch64");
    }

    public static boolean isRoot() {
        try {
            return Files.getAttribute(Path.of("/proc/self"), "unix:uid").equals(0);
        } catch (IOException notLinux) {
            return false;
        }
    }

    /** A small file of /proc or /sys, or nothing where the kernel has none. */
    public static String kernelFile(Path path) {
        try {
            return Files.readString(path, ISO_8859_1).strip();
        } catch (IOException absent) {
            return "";
        }
    }

    /** As OCI images and Kubernetes name it. */
    public static String architecture() {
        return isArm() ? "arm64" : "amd64";
    }
}
