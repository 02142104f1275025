package io.agenticsandbox.internal.storage.workspace;

import java.util.ArrayList;
import java.util.List;
import org.eclipse.jgit.ignore.FastIgnoreRule;

/** The patterns of --workspace-include. */
final class IncludeRules {
    private final List<FastIgnoreRule> patterns = new ArrayList<>();
    /** The folders on the way to a pattern that has a slash. They are entered even if git ignores them. */
    private final List<FastIgnoreRule> ways = new ArrayList<>();

    IncludeRules(List<String> given) {
        for (String pattern : given) {
            patterns.add(new FastIgnoreRule(pattern.replaceFirst("^\\./", "/")));
            String path = pattern.replaceAll("^\\.?/|/$", "");
            for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
                ways.add(new FastIgnoreRule("/" + path.substring(0, slash)));
            }
        }
    }

    boolean includes(String path, boolean isFolder) {
        if (patterns.isEmpty() || ("/" + path + "/").contains("/.git/")) {
            return false;
        }
        boolean isIncluded = isFolder && ways.stream().anyMatch(way -> way.isMatch(path, true, true));
        for (FastIgnoreRule pattern : patterns) {
            isIncluded = pattern.isMatch(path, isFolder) ? pattern.getResult() : isIncluded;
        }
        return isIncluded;
    }
}
