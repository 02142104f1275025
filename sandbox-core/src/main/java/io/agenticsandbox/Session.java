package io.agenticsandbox;

import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** One caller's view of the sandboxes, with a default sandbox that is created on first use. */
public interface Session extends AutoCloseable {
    /** Finds or creates a sandbox, starts it if it is stopped, and keeps it from expiring until it is closed. */
    Sandbox acquire(Target target) throws InterruptedException;

    /** Makes a sandbox, and holds it as {@link #acquire} does. A name that is in use is a conflict. */
    Sandbox create(SandboxOptions options) throws InterruptedException;

    /**
     * Records a sandbox and returns, while it starts in the background. A failed start is tried again.
     *
     * @param key the same key and digest give the same sandbox again, for as long as that exists
     * @param digest stands for the request. A known key with another digest is a conflict.
     */
    SandboxInfo launch(SandboxOptions options, Optional<String> key, String digest) throws InterruptedException;

    /** Of an existing sandbox, by id or name. */
    Controls controls(String reference) throws InterruptedException;

    /** The events after this id that are still remembered, and all later ones. */
    Feed events(long afterId);

    Volumes volumes();

    Images images();

    Webhooks webhooks();

    /** Like {@link #list}, with the namespaces that this session can see into. */
    List<SandboxInfo> listAll(Map<String, String> labels);

    /** The sandboxes that have all these labels, oldest first. */
    List<SandboxInfo> list(Map<String, String> labels);

    /** One page of the sandboxes that match. A limit below 1, or a malformed cursor, is an invalid argument. */
    default SandboxPage page(SandboxQuery query) {
        String after = query.cursor().orElse("");
        if (query.limit() < 1) {
            throw new SandboxException(ErrorCode.INVALID_ARGUMENT, "limit must be at least 1.");
        }
        if (query.cursor().isPresent() && !after.matches("\\d{21}-\\S+")) {
            throw new SandboxException(
                    ErrorCode.INVALID_ARGUMENT,
                    "cursor is not valid. Pass the next_cursor of the previous page, or leave it out.");
        }
        List<SandboxInfo> rest = (query.allNamespaces() ? listAll(query.labels()) : list(query.labels()))
                .stream()
                        .filter(info ->
                                query.parent().isEmpty() || info.parent().equals(query.parent()))
                        .filter(info -> cursorOf(info).compareTo(after) > 0)
                        .sorted(Comparator.comparing(SandboxInfo::createdAt).thenComparing(SandboxInfo::id))
                        .toList();
        return rest.size() <= query.limit()
                ? new SandboxPage(rest, Optional.empty())
                : new SandboxPage(rest.subList(0, query.limit()), Optional.of(cursorOf(rest.get(query.limit() - 1))));
    }

    /** Deletes a sandbox with its files and its descendants, and gives its id. */
    String delete(Target target);

    @Override
    void close();

    private static String cursorOf(SandboxInfo info) {
        Instant time = info.createdAt();
        return String.format(Locale.ROOT, "%012d%09d-%s", time.getEpochSecond(), time.getNano(), info.id());
    }
}
