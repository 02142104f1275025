package io.agenticsandbox.internal.os;

import io.agenticsandbox.SandboxException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The 65,536 host ids that stand for a sandbox's users under bubblewrap. A root server takes ids that no account has. An
 * ordinary user has them in /etc/subuid, and uses them from a user namespace in which that user is root. The numbers here
 * are as {@link #asOwner} commands see them.
 *
 * @param first stands for root
 * @param sharedUser stands for the sandbox user in images and volumes
 */
public record IdRange(int first, int sharedUser, List<String> prefix) {
    private static final Logger LOG = LoggerFactory.getLogger(IdRange.class);
    private static final int SANDBOX_USER = 1000;
    private static final int NOBODY = 65534;
    private static final int COUNT = 65536;
    private static final Duration DEADLINE = Duration.ofSeconds(10);

    /** Keeps the ordinary user's namespace alive. It exits when this process does, because its stdin then closes. */
    private static @Nullable Process holder;

    private static @Nullable IdRange subordinate;
    private static boolean isMissing;

    /** Empty where the host grants one id only. */
    public static synchronized Optional<IdRange> find() throws InterruptedException {
        if (Platform.isRoot()) {
            int first = SpareUsers.FIRST - COUNT;
            return Optional.of(new IdRange(first, first + COUNT - 1, List.of()))
                    .filter(any -> SpareUsers.ALL_IDS_EXIST);
        }
        if (!isMissing && (holder == null || !holder.isAlive())) {
            try {
                subordinate = enterSubordinateIds();
            } catch (IOException | SandboxException e) {
                LOG.debug("There are no subordinate ids: {}", e.getMessage());
                subordinate = null;
                isMissing = true;
            }
        }
        return Optional.ofNullable(subordinate);
    }

    /** Runs a command with the rights of root over every id of the range. */
    public List<String> asOwner(List<String> command) {
        return Stream.concat(prefix.stream(), command.stream()).toList();
    }

    public int hostId(long guestId) {
        if (guestId < 0 || guestId >= COUNT) {
            return hostId(NOBODY);
        }
        return guestId == SANDBOX_USER ? sharedUser : first + (int) (guestId < SANDBOX_USER ? guestId : guestId - 1);
    }

    /** The text of a uid_map or gid_map. See user_namespaces(7). */
    public String map(int sandboxUser) {
        int after = SANDBOX_USER + 1;
        return "0 %d %d\n%d %d 1\n%d %d %d"
                .formatted(first, SANDBOX_USER, SANDBOX_USER, sandboxUser, after, hostId(after), COUNT - after);
    }

    private static IdRange enterSubordinateIds() throws IOException, InterruptedException {
        List<String> users = mapping("uid");
        List<String> groups = mapping("gid");
        Process started = Programs.start(new ProcessBuilder(
                        Programs.require("unshare", "util-linux"), "--user", "/bin/sh", "-c", "echo; read -r _")
                .directory(new File("/"))
                .redirectError(ProcessBuilder.Redirect.DISCARD));
        try {
            if (started.getInputStream().read() < 0) {
                throw new IOException("user namespaces are not allowed");
            }
            String pid = Long.toString(started.pid());
            for (List<String> words : List.of(users, groups)) {
                List<String> command = new ArrayList<>(words);
                command.add(1, pid);
                Programs.check(DEADLINE, command, line -> {});
            }
            IdRange range = new IdRange(
                    1,
                    0,
                    List.of(
                            Programs.require("nsenter", "util-linux"),
                            "--user",
                            "--preserve-credentials",
                            "--target",
                            pid,
                            "--"));
            // AppArmor can allow the namespace and withhold every right in it.
            Programs.check(DEADLINE, range.asOwner(List.of("unshare", "--mount", "true")), line -> {});
            holder = started;
            return range;
        } catch (IOException | InterruptedException | RuntimeException e) {
            started.destroyForcibly();
            throw e;
        }
    }

    /** The command that maps this kind of id, without the process to apply it to. */
    private static List<String> mapping(String kind) throws IOException {
        Path self = Path.of("/proc/self");
        Set<String> names = Set.copyOf(
                List.of(System.getProperty("user.name"), String.valueOf(Files.getAttribute(self, "unix:uid"))));
        String start = Platform.kernelFile(Path.of("/etc/sub" + kind))
                .lines()
                .filter(line -> line.matches("[^:]+:\\d{1,10}:\\d{1,10}"))
                .map(line -> List.of(line.split(":")))
                .filter(row -> names.contains(row.get(0)) && Long.parseLong(row.get(2)) >= COUNT - 1)
                .map(row -> row.get(1))
                .findFirst()
                .orElseThrow(() -> new IOException("/etc/sub" + kind + " has no range for this user"));
        return List.of(
                Programs.require("new" + kind + "map", "uidmap"),
                "0",
                String.valueOf(Files.getAttribute(self, "unix:" + kind)),
                "1",
                "1",
                start,
                Integer.toString(COUNT - 1));
    }
}
