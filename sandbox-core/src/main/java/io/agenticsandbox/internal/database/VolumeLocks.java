package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.runtime.Attachment;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** Allows one writer or many readers for each volume, across all servers on a state folder. */
public final class VolumeLocks {
    // File locks belong to the process, and closing any descriptor drops them, so each file is opened only once.
    private static final Map<Path, Open> OPEN = new HashMap<>();

    private record Open(FileChannel channel, boolean isShared, AtomicInteger users) {}

    /** Locks that are held. */
    public record Claim(List<Path> files) {
        public void release() {
            files.forEach(VolumeLocks::unlock);
        }
    }

    private VolumeLocks() {}

    public static Claim claim(Path stateDir, List<Attachment> volumes) {
        Claim claim = new Claim(new ArrayList<>());
        try {
            for (Attachment volume : volumes) {
                Path file = Folders.createPrivate(stateDir.resolve("locks")).resolve(volume.storage());
                if (!lock(file, volume.readOnly())) {
                    claim.release();
                    throw new SandboxException(
                            CONFLICT,
                            "The volume " + volume.name()
                                    + " is in another running sandbox, and only readers can share it. Stop that one.");
                }
                claim.files().add(file);
            }
            return claim;
        } catch (IOException e) {
            claim.release();
            throw HostFaults.of("The volume cannot be locked", e, "Ask the operator to check the state folder.");
        }
    }

    private static synchronized boolean lock(Path file, boolean isShared) throws IOException {
        Open open = OPEN.get(file);
        if (open != null) {
            return open.isShared() && isShared && open.users().incrementAndGet() > 0;
        }
        FileChannel channel =
                FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
        if (channel.tryLock(0, Long.MAX_VALUE, isShared) == null) {
            channel.close();
            return false;
        }
        OPEN.put(file, new Open(channel, isShared, new AtomicInteger(1)));
        return true;
    }

    private static synchronized void unlock(Path file) {
        Open open = requireNonNull(OPEN.get(file));
        if (open.users().decrementAndGet() == 0) {
            OPEN.remove(file);
            Duplex.closeQuietly(open.channel());
        }
    }
}
