package io.agenticsandbox.server.e2b;

import io.agenticsandbox.Controls;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Sandboxes as E2B's control plane describes them. */
final class SandboxJson {
    /** The SDKs enable features based on this version. */
    private static final String ENVD_VERSION = "0.6.4";

    /** The SDKs build port URLs from this domain. Without a domain, they would send the tokens to E2B's own domain. */
    private static final String DOMAIN = "agentic-sandbox.invalid";

    static final String AUTO_RESUME_LABEL = "e2b.auto-resume";

    private SandboxJson() {}

    static boolean resumesByItself(SandboxInfo info) {
        return info.labels().containsKey(AUTO_RESUME_LABEL);
    }

    static String templateOf(SandboxInfo info, Settings settings) {
        return info.image().equals(settings.image()) ? NewSandbox.BASE_TEMPLATE : info.image();
    }

    static String stateOf(SandboxInfo info) {
        return info.state() == SandboxInfo.State.RUNNING || info.state() == SandboxInfo.State.CREATING
                ? "running"
                : "paused";
    }

    /** Returns the start time at the precision that the SDKs keep, because they pass it back in filters. */
    static Instant startOf(SandboxInfo info) {
        return info.createdAt().truncatedTo(ChronoUnit.MICROS);
    }

    static JsonObject brief(SandboxInfo info, Settings settings) {
        return new JsonObject()
                .put("sandboxID", info.id())
                .put("templateID", templateOf(info, settings))
                .put("clientID", "agentic-sandbox")
                .put("envdVersion", ENVD_VERSION)
                .put("domain", DOMAIN);
    }

    static JsonObject full(Controls controls, Settings settings) {
        SandboxInfo info = controls.info();
        Map<String, String> metadata = new TreeMap<>(info.labels());
        metadata.remove(AUTO_RESUME_LABEL);
        JsonObject json = brief(info, settings)
                .put("state", stateOf(info))
                .put("startedAt", startOf(info).toString())
                .put(
                        "endAt",
                        controls.timeoutEnd()
                                .orElseGet(Instant::now)
                                .truncatedTo(ChronoUnit.MICROS)
                                .toString())
                .put("cpuCount", info.vcpu())
                .put("memoryMB", info.memoryBytes() >> 20)
                .put("diskSizeMB", info.diskBytes() >> 20)
                .put("metadata", metadata)
                .put("allowInternetAccess", info.allowedHosts().contains(NewSandbox.INTERNET))
                .put("network", Map.of("allowOut", info.allowedHosts()))
                .put(
                        "lifecycle",
                        Map.of("autoResume", resumesByItself(info), "onTimeout", info.preserve() ? "pause" : "kill"));
        // The SDKs require these two fields even if they are null.
        json.asMap()
                .putAll(nullable(
                        "pausedRetentionSeconds",
                        settings.retain().filter(any -> !info.preserve()).map(Duration::toSeconds)));
        json.asMap().putAll(nullable("expiresAt", Optional.empty()));
        return json;
    }

    private static Map<String, Object> nullable(String name, Optional<Long> value) {
        return Collections.singletonMap(name, value.orElse(null));
    }
}
