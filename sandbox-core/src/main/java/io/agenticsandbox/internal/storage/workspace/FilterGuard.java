package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.DENIED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.internal.agent.files.Entry;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.regex.Pattern;

/**
 * Refuses to write a git filter's stored form (a pointer, ciphertext, a stripped notebook) in place of the user's real
 * file. The sandbox lacks the user's filters, so a stash, checkout or reset there leaves the stored form in /workspace.
 */
final class FilterGuard {
    private static final int SIGNATURE_BYTES = 64;

    /** How the stored forms of well-known filters begin. */
    private static final Map<String, Pattern> SIGNATURES = Map.of(
            "Git LFS", Pattern.compile("version https?://(git-lfs\\.github\\.com/spec|hawser\\.github\\.com/spec)/v"),
            "git-crypt", Pattern.compile("\0GITCRYPT\0"),
            "git-annex", Pattern.compile("/annex/objects/"),
            "git-fat", Pattern.compile("#\\$# git-fat "));

    /** These store every other content unchanged. */
    private static final Pattern KNOWN_BY_SIGNATURE = Pattern.compile("lfs|annex|fat|git-crypt(-.*)?");

    private record Repository(FilterAttributes attributes, GitObjects objects) {}

    private final Path root;
    private final Optional<Repository> repository;

    FilterGuard(Path root) throws IOException {
        this.root = root;
        Optional<GitFolder> git = GitFolder.of(root);
        this.repository = git.isEmpty()
                ? Optional.empty()
                : Optional.of(new Repository(
                        new FilterAttributes(
                                root,
                                Project.usersGitFile(git, "attributesfile", "attributes"),
                                git.get().common().resolve("info/attributes")),
                        git.get().objects()));
    }

    /** The function gives the staged file of the change at an index. */
    void check(List<Difference> changes, IntFunction<Path> staged) throws IOException {
        List<String> deleted = new ArrayList<>();
        Set<String> deletedFilters = new TreeSet<>();
        for (Difference change : changes) {
            if (change.after() == null && wasFile(change)) {
                deleted.add(change.path());
                filterOf(change.path()).ifPresent(deletedFilters::add);
            }
        }
        List<String> refused = new ArrayList<>();
        Set<String> filters = new TreeSet<>();
        for (int index = 0; index < changes.size(); index++) {
            Difference change = changes.get(index);
            if (change.after() == null) {
                continue;
            }
            Path file = staged.apply(index);
            Optional<String> filter = filterOf(change.path());
            Optional<String> cause = wasFile(change)
                    ? replacesRealFile(file, root.resolve(change.path()), filter)
                    : addsStoredForm(file, filter, deletedFilters, deleted);
            if (cause.isPresent()) {
                refused.add(change.path());
                filters.add(cause.get());
            }
        }
        if (!refused.isEmpty()) {
            // Also withholds deletions of filtered files, which may hold the real content of a refused file.
            List<String> withheld = new ArrayList<>(refused);
            for (String path : deleted) {
                filterOf(path).ifPresent(filter -> withheld.add(path));
            }
            throw new RefusedChanges(
                    DENIED,
                    withheld,
                    "For " + Checkout.some(refused) + " the sandbox has what " + String.join(" and ", filters)
                            + " stores in git (such as a pointer), not the real content. git stash, checkout and reset do that where the sandbox lacks the user's git filter or the content");
        }
    }

    /** If the user's own file is in the stored form too, the filter is not in use there and nothing is lost. */
    private Optional<String> replacesRealFile(Path file, Path onHost, Optional<String> filter) throws IOException {
        Optional<String> cause = storedBy(file, filter);
        return cause.isEmpty() || cause.equals(storedBy(onHost, filter)) ? Optional.empty() : cause;
    }

    /** A new file may be a filtered one under another name, whose real content the same apply deletes. */
    private Optional<String> addsStoredForm(
            Path file, Optional<String> filter, Set<String> deletedFilters, List<String> deleted) throws IOException {
        Set<String> candidates = new TreeSet<>(deletedFilters);
        filter.filter(KNOWN_BY_SIGNATURE.asMatchPredicate()).ifPresent(candidates::add);
        for (String candidate : candidates) {
            Optional<String> cause = storedBy(file, Optional.of(candidate));
            if (cause.isPresent()) {
                for (String path : deleted) {
                    Path onHost = root.resolve(path);
                    if (Files.size(onHost) == Files.size(file) && Files.mismatch(onHost, file) < 0) {
                        return Optional.empty();
                    }
                }
                return cause;
            }
        }
        return Optional.empty();
    }

    /** Names the filter whose stored form this is. Without a signature, that is any content in the history. */
    private Optional<String> storedBy(Path file, Optional<String> filter) throws IOException {
        String start;
        try (InputStream content = Files.newInputStream(file, NOFOLLOW_LINKS)) {
            start = new String(content.readNBytes(SIGNATURE_BYTES), ISO_8859_1);
        }
        for (Map.Entry<String, Pattern> signature : SIGNATURES.entrySet()) {
            if (signature.getValue().matcher(start).lookingAt()) {
                return Optional.of(signature.getKey());
            }
        }
        boolean isStored = filter.isPresent()
                && !start.isEmpty()
                && !KNOWN_BY_SIGNATURE.matcher(filter.get()).matches()
                && repository.orElseThrow().objects().hasContentOf(file);
        return isStored ? filter.map(name -> "the filter " + name) : Optional.empty();
    }

    private Optional<String> filterOf(String path) throws IOException {
        return repository.isEmpty()
                ? Optional.empty()
                : repository.get().attributes().filterOf(path);
    }

    private static boolean wasFile(Difference change) {
        return change.before() != null && change.before().kind() == Entry.Kind.FILE;
    }
}
