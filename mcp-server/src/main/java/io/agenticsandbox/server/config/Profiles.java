package io.agenticsandbox.server.config;

import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.schema.Quantities;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** The config's named sets of rights and sizes. */
final class Profiles {
    private Profiles() {}

    static Map<String, SandboxOptions> read(Values values) {
        Map<String, SandboxOptions> profiles = new HashMap<>();
        for (Node profile : values.section("profiles")) {
            if (profiles.put(
                            profile.key(),
                            options(profile.only(
                                    "capabilities",
                                    "allowedHosts",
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
        Map<String, String> env = new HashMap<>();
        profile.get("env").members().forEach(variable -> env.put(variable.key(), variable.text()));
        SandboxOptions options = SandboxOptions.defaults().withEnv(env);
        options = profile.get("capabilities").isPresent()
                ? options.withCapabilities(profile.get("capabilities").texts())
                : options;
        options = profile.get("allowedHosts").isPresent()
                ? options.withAllowedHosts(profile.get("allowedHosts").texts())
                : options;
        options = profile.get("image").optionalText().map(options::withImage).orElse(options);
        options = parsed(profile.get("vcpu"), (place, text) -> count(profile.get("vcpu")))
                .map(options::withVcpu)
                .orElse(options);
        options = parsed(profile.get("memory"), Quantities::parseSize)
                .map(options::withMemoryBytes)
                .orElse(options);
        options = parsed(profile.get("disk"), Quantities::parseSize)
                .map(options::withDiskBytes)
                .orElse(options);
        return parsed(profile.get("idleTimeout"), Quantities::parseDuration)
                .map(options::withIdleTimeout)
                .orElse(options);
    }

    private static <T> Optional<T> parsed(Node node, BiFunction<String, String, T> parser) {
        return node.optionalText().map(text -> parser.apply(node.place() + ": " + node.key(), text));
    }

    private static int count(Node node) {
        if (!node.text().matches("\\d{1,4}")) {
            throw node.refusal("must be a whole number.");
        }
        return Integer.parseInt(node.text());
    }
}
