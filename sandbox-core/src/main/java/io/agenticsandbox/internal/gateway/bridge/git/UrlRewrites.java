package io.agenticsandbox.internal.gateway.bridge.git;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The settings that send git in a sandbox to the bridge. They are a convenience: the bridge checks every request. */
final class UrlRewrites {
    private UrlRewrites() {}

    static Map<String, String> environment(List<RepoPattern> patterns, int port) {
        Set<Map.Entry<String, String>> settings = new LinkedHashSet<>();
        for (RepoPattern pattern : patterns) {
            String host = pattern.host();
            String section = "url.http://127.0.0.1:" + port + "/" + host + "/";
            for (String scheme : List.of("https://", "http://")) {
                // Fetches of the host's other repositories are left to the proxy, since they may be public.
                settings.add(Map.entry(
                        section + pattern.fixedStart() + ".insteadOf", scheme + host + "/" + pattern.fixedStart()));
                settings.add(Map.entry(section + ".pushInsteadOf", scheme + host + "/"));
            }
            // A sandbox has no key, so for these the bridge's refusal is the most useful answer.
            settings.add(Map.entry(section + ".insteadOf", "ssh://git@" + host + "/"));
            settings.add(Map.entry(section + ".insteadOf", "git@" + host.replaceFirst(":.*", "") + ":"));
        }
        Map<String, String> variables = new LinkedHashMap<>();
        int count = 0;
        for (Map.Entry<String, String> setting : settings) {
            variables.put("GIT_CONFIG_KEY_" + count, setting.getKey());
            variables.put("GIT_CONFIG_VALUE_" + count, setting.getValue());
            count++;
        }
        variables.put("GIT_CONFIG_COUNT", Integer.toString(count));
        return Map.copyOf(variables);
    }
}
