package io.agenticsandbox.internal.os;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Ubuntu 24.04 and later give a user namespace no capabilities unless an AppArmor profile allows it. A profile applies
 * by path, and Ubuntu has its own for /usr/bin/bwrap. So the remedy is a profile for copies in a folder of their own.
 */
public final class AppArmor {
    static final String PROGRAM_FOLDER = "/usr/local/libexec/agentic-sandbox";

    private static final String PROFILE_FILE = "/etc/apparmor.d/agentic-sandbox";
    private static final Path RESTRICTION = Path.of("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");

    private AppArmor() {}

    /** Empty where there is no restriction, or the remedy is in place. */
    public static Optional<String> remedy() {
        if (!Platform.kernelFile(RESTRICTION).equals("1")
                || (Files.exists(Path.of(PROGRAM_FOLDER, "bwrap")) && Files.exists(Path.of(PROFILE_FILE)))) {
            return Optional.empty();
        }
        return Optional.of("AppArmor restricts user namespaces. Allow them for copies of bwrap and unshare with: "
                + "sudo install -D -t " + PROGRAM_FOLDER + " /usr/bin/bwrap /usr/bin/unshare"
                + " && echo 'abi <abi/4.0>, profile agentic-sandbox " + PROGRAM_FOLDER
                + "/* flags=(unconfined) { userns, }'"
                + " | sudo tee " + PROFILE_FILE + " && sudo apparmor_parser -r " + PROFILE_FILE);
    }
}
