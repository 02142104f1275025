package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.TestInfo;

/**
 * The runtimes that the tests run on: those of -Druntimes=a,b. Without it, bubblewrap and docker get all tests, and qemu,
 * which is slow where it emulates, gets the core of the contract and the tests of VMs.
 */
public final class Runtimes {

    public static final String VMS =
            "io.agenticsandbox.server.testing.Runtimes#virtualMachines(org.junit.jupiter.api.TestInfo)";
    public static final String CONTAINERS =
            "io.agenticsandbox.server.testing.Runtimes#containers(org.junit.jupiter.api.TestInfo)";

    /** The fast suite leaves the same test on any other runtime to the slow suite. */
    private static final List<String> FAST_RUNTIMES = List.of("bubblewrap", "qemu");

    private static final List<String> VM_RUNTIMES = List.of("qemu", "firecracker");

    private Runtimes() {}

    public static List<String> names() {
        return List.of(System.getProperty("runtimes", "bubblewrap,docker").split(","));
    }

    public static List<String> namesForCore() {
        return System.getProperty("runtimes") == null ? List.of("bubblewrap", "docker", "qemu") : names();
    }

    public static List<String> forTest(TestInfo test) {
        return inSuite(names(), test);
    }

    public static List<String> virtualMachines(TestInfo test) {
        return inSuite(namesForCore(), test).stream()
                .filter(VM_RUNTIMES::contains)
                .toList();
    }

    public static List<String> containers(TestInfo test) {
        return forTest(test).stream()
                .filter(name -> !VM_RUNTIMES.contains(name))
                .toList();
    }

    private static List<String> inSuite(List<String> runtimes, TestInfo test) {
        boolean isSlow = test.getTags().contains(Slow.TAG);
        return runtimes.stream()
                .filter(name ->
                        Suite.selected().includes(!isSlow && FAST_RUNTIMES.contains(name) ? Suite.FAST : Suite.SLOW))
                .toList();
    }

    /** Multiplies time limits on emulated machines. */
    public static int slowdown(String runtime) {
        return Integer.getInteger("slowdown", runtime.equals("qemu") ? 10 : 1);
    }

    /** Asks the runtime's own program, not the server: a fault in the server must fail the tests, not skip them. */
    public static void require(String runtime) throws IOException, InterruptedException {
        String check = switch (runtime) {
            case "bubblewrap" -> "bwrap --unshare-all --ro-bind / / true";
            case "docker" -> "docker info";
            case "qemu" -> "command -v qemu-system-$(uname -m)";
            case "firecracker" -> "test -d \"$AGENTIC_SANDBOX_FIRECRACKER_DIR\"";
            case "kubernetes" -> "test -f \"$TEST_ADMIN_KUBECONFIG\"";
            default -> throw new IllegalArgumentException(runtime);
        };
        Command.Outcome outcome = Command.run("sh", "-c", check);
        if (outcome.exitCode() != 0) {
            skipOutsideCi("`" + check + "` fails: " + outcome.stderr().strip());
        }
        if (!"true".equals(System.getProperty("built." + runtime))) {
            Command.Outcome build = Command.launcher("image", "build", "--with", "mmdebstrap", "--runtime", runtime);
            if (build.stderr().contains("is not installed")) {
                skipOutsideCi(build.stderr().strip());
            }
            assertThat(build.exitCode()).as(build.stderr()).isZero();
            System.setProperty("built." + runtime, "true");
        }
    }

    /** Only bubblewrap runs without cgroups, on a host that grants its user none. */
    public static void requireCgroup(String runtime, String limit) throws IOException, InterruptedException {
        if (runtime.equals("bubblewrap")) {
            String report = Command.launcher("doctor", "--runtime", runtime, "--state-dir", "target/doctor")
                    .stdout();
            if (!report.contains(limit + " limit: cgroup")) {
                skipOutsideCi("This host grants no cgroup for the " + limit + " limit:\n" + report);
            }
        }
    }

    /** The path of a program that is on PATH, or that install-tools can put at this place in .tools. */
    public static String tool(String name, String place) throws IOException, InterruptedException {
        Command.Outcome found = Command.run(
                "sh",
                "-c",
                "command -v \"$0\" || { \"$1/build-support/install-tools\" \"$0\" >&2 && echo \"$1/.tools/$0/$2\"; }",
                name,
                Command.CHECKOUT.toString(),
                place);
        if (found.exitCode() != 0) {
            skipOutsideCi(found.stderr().strip());
        }
        return found.stdout().strip();
    }

    /** The folder into which install-tools puts these tools. */
    public static Path install(String tool) throws IOException, InterruptedException {
        // Two test JVMs may want the same tools at once.
        Command.Outcome outcome = Command.run(
                "flock",
                Command.LAUNCHER,
                Command.CHECKOUT.resolve("build-support/install-tools").toString(),
                tool);
        if (outcome.exitCode() != 0) {
            skipOutsideCi(outcome.stderr().strip());
        }
        return Command.CHECKOUT.resolve(".tools").resolve(tool);
    }

    public static void skipOutsideCi(String reason) {
        if ("true".equals(System.getenv("CI"))) {
            throw new AssertionError(reason);
        }
        // Maven prints how many tests were skipped, but not why.
        System.err.println("SKIPPED: " + reason);
        org.junit.jupiter.api.Assumptions.abort(reason);
    }
}
