package io.agenticsandbox.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/** User ids that no account has, so that a root server can give each sandbox its own. */
public final class SpareUsers {
    // Above the ranges of systemd's containers and of /etc/subuid, and below 2^31.
    static final int FIRST = 0x7100_0000;
    private static final int COUNT = 0x0e00_0000;
    private static final int NOBODY = 65534;

    // Inside a container's user namespace only the first ids exist.
    static final boolean ALL_IDS_EXIST =
            Platform.kernelFile(Path.of("/proc/self/uid_map")).endsWith(" 4294967295");

    private SpareUsers() {}

    public static int next() {
        return ALL_IDS_EXIST ? FIRST + ThreadLocalRandom.current().nextInt(COUNT) : NOBODY;
    }

    /** Derives a user id from the owner's name. The same name always gives the same id. */
    public static int of(String owner) {
        return ALL_IDS_EXIST
                ? FIRST
                        + Math.floorMod(
                                ByteBuffer.wrap(Ids.sha256().digest(owner.getBytes(UTF_8)))
                                        .getInt(),
                                COUNT)
                : NOBODY;
    }

    /** True for these users, and for the one below them that {@link IdRange} shares between sandboxes. */
    public static boolean standsForSandboxUser(int user) {
        return user >= FIRST - 1;
    }

    public static void give(Path path, int user) throws IOException {
        Files.setAttribute(path, "unix:uid", user, NOFOLLOW_LINKS);
        Files.setAttribute(path, "unix:gid", user, NOFOLLOW_LINKS);
    }
}
