package io.agenticsandbox.server.config;

import io.agenticsandbox.SandboxOptions;
import java.util.HashMap;
import java.util.Map;

/** The config's named sets of rights and sizes. */
final class Profiles {
    private Profiles() {}

    static Map<String, SandboxOptions> read(Values values) {
        Map<String, SandboxOptions> profiles = new HashMap<>();
        for (Node profile : values.section("profiles")) {
            if (profiles.put(
                            profile.key(),
                            options(profile.notNull()
                                    .only(
                                            "capabilities",
                                            "allowedHosts",
                                            "writableFolders",
                                            "vcpu",
                                            "memory",
                                            "disk",
                                            "image",
                                            "env",
                                            "idleTimeout")))
                    != null) {
                throw profile.refusal("is set twice. Keep one.");
            }
        }
        return profiles;
    }

    private static SandboxOptions options(Node profile) {
        SandboxOptions options =
                SandboxOptions.defaults().withEnv(profile.get("env").pairs());
        options = profile.get("capabilities")
                .asGrant(SpecParser::capabilityNames)
                .map(options::withCapabilities)
                .orElse(options);
        options = profile.get("allowedHosts")
                .asGrant(Node::texts)
                .map(options::withAllowedHosts)
                .orElse(options);
        options = profile.get("writableFolders")
                .asGrant(Node::texts)
                .map(options::withWritableFolders)
                .orElse(options);
        options = profile.get("image").optionalText().map(options::withImage).orElse(options);
        return SpecParser.withSizes(
                profile.get("idleTimeout")
                        .duration()
                        .map(options::withIdleTimeout)
                        .orElse(options),
                profile);
    }
}
