package io.agenticsandbox.server.e2b;

import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Snapshots;
import io.agenticsandbox.schema.JsonObject;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Converts E2B's create request into sandbox options. Rejects settings that the server cannot honour. */
final class NewSandbox {
    static final String BASE_TEMPLATE = "base";

    /** The allowed-hosts entry that means every public address. */
    static final String INTERNET = "*";

    private static final Set<String> DEFAULT_TEMPLATES = Set.of("", BASE_TEMPLATE, "code-interpreter-v1");
    private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);
    private static final String ALL_ADDRESSES = "0.0.0.0/0";
    private static final SecureRandom RANDOM = new SecureRandom();

    private NewSandbox() {}

    static SandboxOptions of(JsonObject request, Snapshots snapshots) throws InterruptedException {
        refuseAny(request, "iam", "volumeMounts");
        refuseAny(request.object("network"), "rules", "egressProxy", "maskRequestHost");
        Map<String, String> labels = request.stringMap("metadata");
        if (request.object("autoResume").flag("enabled")) {
            labels.put(SandboxJson.AUTO_RESUME_LABEL, "true");
        }
        SandboxOptions options = named(request)
                .withAccount(Users.DEFAULT)
                .withLabels(labels)
                .withEnv(request.stringMap("envVars"))
                .withPreserve(request.flag("autoPause"));
        options = request.integer("cpuCount")
                .map(count -> Math.clamp(count, 0, Integer.MAX_VALUE))
                .map(options::withVcpu)
                .orElse(options);
        options = request.integer("memoryMB")
                .map(size -> Math.clamp(size, 0, 1L << 40) << 20)
                .map(options::withMemoryBytes)
                .orElse(options);
        options = hostsOf(request).map(options::withAllowedHosts).orElse(options);
        String template = request.text("templateID");
        if (DEFAULT_TEMPLATES.contains(template)) {
            return options;
        }
        return SnapshotRoutes.find(snapshots, template)
                .map(Snapshots.Info::id)
                .map(options::withOrigin)
                .orElse(options.withImage(template));
    }

    static SandboxOptions forkOf(SandboxInfo source, JsonObject request) {
        return named(request)
                .withOrigin(source.id())
                .withLabels(source.labels())
                .withPreserve(source.preserve());
    }

    /** Returns the requested timeout. In E2B, 0 means "now". */
    static Duration timeoutOf(JsonObject request) {
        if (request.has("timeout")
                && request.integer("timeout")
                        .filter(seconds -> seconds >= 0 && seconds < Integer.MAX_VALUE)
                        .isEmpty()) {
            throw new E2bException(400, "timeout must be a number of seconds.");
        }
        return request.integer("timeout")
                .map(seconds -> Duration.ofMillis(Math.max(1, 1000 * seconds)))
                .orElse(DEFAULT_TIMEOUT);
    }

    /** Names the sandbox, because only named sandboxes are stored, and paused instead of deleted when idle. */
    private static SandboxOptions named(JsonObject request) {
        return SandboxOptions.defaults()
                .withName("e2b-" + HexFormat.of().toHexDigits(RANDOM.nextLong()).substring(4))
                .withTimeout(timeoutOf(request));
    }

    /**
     * Returns the allowed hosts, or empty for all hosts that the operator allows. The SDKs request internet access by
     * default, so such a request is not an error.
     */
    private static Optional<List<String>> hostsOf(JsonObject request) {
        JsonObject network = request.object("network");
        List<String> denied = network.strings("denyOut");
        if (denied.contains(ALL_ADDRESSES) || Boolean.FALSE.equals(request.get("allow_internet_access"))) {
            return Optional.of(network.strings("allowOut").stream()
                    .map(host -> host.equals(ALL_ADDRESSES) ? INTERNET : host)
                    .toList());
        }
        if (!denied.isEmpty()) {
            throw E2bException.unsupported("denyOut without " + ALL_ADDRESSES);
        }
        return Optional.empty();
    }

    private static void refuseAny(JsonObject request, String... names) {
        for (String name : names) {
            if (new JsonObject().putIfSet(name, request.get(name)).has(name)) {
                throw E2bException.unsupported(name);
            }
        }
    }
}
