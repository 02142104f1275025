package io.agenticsandbox.internal.gateway.bridge.git;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One entry of allowedRepos. */
final class RepoPattern {
    private static final Pattern HOST = Pattern.compile("[a-z0-9][a-z0-9._-]*(:\\d{1,5})?");

    // No tilde: over ssh it would lead to another user's home.
    private static final String STAR = "[\\w.+-]*";

    private final String host;
    private final String path;
    private final Pattern repositories;

    RepoPattern(String text) {
        int slash = text.indexOf('/');
        host = text.substring(0, Math.max(0, slash)).toLowerCase(Locale.ROOT);
        path = GitRequest.withoutSuffix(text.substring(slash + 1));
        // With a run of stars, a guest's path could make the matcher backtrack for long.
        boolean repeatsStar = path.matches(".*\\*[^/]*\\*.*");
        if (!HOST.matcher(host).matches() || repeatsStar || !GitRequest.isPlain(path.replace('*', 'x'))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    quote(text)
                            + " in allowedRepos is malformed. Write HOST/PATH, such as github.com/acme/*, with at most one star in each part of the path.");
        }
        repositories = Pattern.compile(
                Stream.of(toString().split("\\*", -1)).map(Pattern::quote).collect(Collectors.joining(STAR)));
    }

    /** With its port, if it has one. */
    String host() {
        return host;
    }

    /** What the paths of all its repositories start with. */
    String fixedStart() {
        return path.contains("*") ? path.substring(0, path.indexOf('*')) : path;
    }

    boolean matches(GitRequest request) {
        return repositories.matcher(request.repository()).matches();
    }

    @Override
    public String toString() {
        return host + "/" + path;
    }
}
