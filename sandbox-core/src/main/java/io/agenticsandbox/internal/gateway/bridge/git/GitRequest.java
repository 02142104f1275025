package io.agenticsandbox.internal.gateway.bridge.git;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A request to one of the four endpoints of smart HTTP. See gitprotocol-http(5).
 *
 * @param path the repository's path as the client spelled it, with or without .git
 * @param listsRefs true for the GET that opens a conversation, false for the POSTs that follow
 */
record GitRequest(String host, String path, GitService service, boolean listsRefs) {
    private static final Pattern TARGET =
            Pattern.compile("/([^/]{1,260})/([^?]{1,500}?)/(info/refs\\?service=)?(git-upload-pack|git-receive-pack)");
    private static final Pattern PART = Pattern.compile("(?!-)[\\w.~+-]*[\\w~+-]");
    private static final String SUFFIX = ".git";

    /** Empty for anything else, and for a path that a server could read as another. Nothing is decoded. */
    static Optional<GitRequest> parse(String method, String target) {
        Matcher parts = TARGET.matcher(target);
        if (!parts.matches()) {
            return Optional.empty();
        }
        GitService service = parts.group(4).equals(GitService.PUSH.program()) ? GitService.PUSH : GitService.FETCH;
        GitRequest request = new GitRequest(parts.group(1), parts.group(2), service, parts.group(3) != null);
        return method.equals(request.method()) && isPlain(withoutSuffix(request.path()))
                ? Optional.of(request)
                : Optional.empty();
    }

    /** Has no empty part, dot segment, escape or option, no way into a repository's own folder, and no quote. */
    static boolean isPlain(String path) {
        return Stream.of(path.split("/", -1))
                .allMatch(part -> PART.matcher(part).matches()
                        && !part.toLowerCase(Locale.ROOT).endsWith(SUFFIX));
    }

    static String withoutSuffix(String path) {
        return path.endsWith(SUFFIX) ? path.substring(0, path.length() - SUFFIX.length()) : path;
    }

    /** As allowedRepos names it. */
    String repository() {
        return host + "/" + withoutSuffix(path);
    }

    String method() {
        return listsRefs ? "GET" : "POST";
    }

    /** What follows the server's base URL. */
    String relativeTarget() {
        return path + (listsRefs ? "/info/refs?service=" : "/") + service.program();
    }
}
