package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Syncs a sandbox's bucket folders with their buckets. Sandboxes cannot mount, so the agent copies files through the
 * S3 bridge.
 */
final class BucketFolders {
    private static final Duration MAX_SYNC_TIME = Duration.ofHours(1);
    private static final int MAX_NOTICES = 4;
    private static final int MAX_NOTICE_LENGTH = 600;

    private final List<JsonObject> folders;

    BucketFolders(List<Integration> integrations, Rights rights) {
        this.folders = integrations.stream()
                .filter(one -> !one.mount().isEmpty() && rights.holds(Integration.Type.S3.label()))
                .map(BucketFolders::describe)
                .toList();
    }

    /** Refuses overlapping folders, because each would sync the other's files as its own. */
    static void check(List<Integration> integrations) {
        List<String> paths = integrations.stream()
                .filter(one -> !one.mount().isEmpty())
                .map(BucketFolders::pathOf)
                .toList();
        for (String path : paths) {
            boolean overlaps = paths.stream()
                            .filter(other -> (other + "/").startsWith(path + "/"))
                            .count()
                    > 1;
            boolean isOwnFolder = Stream.of(GuestLayout.WORKSPACE, GuestLayout.HOME, GuestLayout.TMP)
                    .anyMatch(own -> (own + "/").startsWith(path + "/"));
            if (overlaps
                    || isOwnFolder
                    || path.contains("\0")
                    || Stream.of(path.substring(1).split("/", -1)).anyMatch(part -> part.matches("\\.{0,2}"))) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "A bucket's mount must be a folder of its own, such as /workspace/data, and not inside another bucket's.");
            }
        }
    }

    /** Copies in what has changed in the buckets, unless the agent did so moments ago. */
    void refresh(Agent agent, Consumer<String> notices) throws InterruptedException {
        sync(agent, true, notices);
    }

    void writeBack(Agent agent, Consumer<String> notices) throws InterruptedException {
        sync(agent, false, notices);
    }

    private void sync(Agent agent, boolean refreshes, Consumer<String> notices) throws InterruptedException {
        if (!folders.isEmpty()) {
            agent
                    .call(
                            Agent.request("sync_buckets")
                                    .put("folders", folders)
                                    .put("refresh", refreshes),
                            MAX_SYNC_TIME,
                            null,
                            Agent.Receiver.NONE)
                    .strings("notices")
                    .stream()
                    .limit(MAX_NOTICES)
                    .forEach(notice -> notices.accept(Clip.of(notice).within(MAX_NOTICE_LENGTH)));
        }
    }

    private static JsonObject describe(Integration bucket) {
        return new JsonObject()
                .put("path", pathOf(bucket))
                .put("bucket", bucket.bucket())
                .put("prefix", bucket.prefix())
                .put("read_only", bucket.readOnly());
    }

    private static String pathOf(Integration bucket) {
        return (bucket.mount().startsWith("/") ? "" : GuestLayout.WORKSPACE + "/")
                + bucket.mount().replaceFirst("(?<=.)/+$", "");
    }
}
