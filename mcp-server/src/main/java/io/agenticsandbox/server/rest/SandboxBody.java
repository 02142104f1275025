package io.agenticsandbox.server.rest;

import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.VolumeMount;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A sandbox as the REST API describes it. Timeouts are in seconds. */
record SandboxBody(
        String id,
        @Nullable String name,
        String state,
        @Nullable String error,
        String runtime,
        String isolation,
        String createdAt,
        @Nullable String parent,
        @Nullable String namespace,
        String image,
        int vcpu,
        long memoryBytes,
        long diskBytes,
        Map<String, String> labels,
        List<String> allowedHosts,
        List<String> capabilities,
        Map<String, String> ports,
        List<Mount> volumes,
        @Nullable Double timeout,
        @Nullable Double idleTimeout,
        String onExit,
        boolean durable,
        @Nullable String leasedUntil) {
    record Mount(String name, String path, long sizeBytes, String mode) {
        static Mount of(VolumeMount volume) {
            return new Mount(
                    volume.volume(),
                    volume.path(),
                    volume.sizeBytes().orElseThrow(),
                    volume.readOnly().orElseThrow() ? "ro" : "rw");
        }
    }

    static SandboxBody of(SandboxInfo info) {
        Map<String, String> ports = new LinkedHashMap<>();
        info.ports().forEach((port, url) -> ports.put(port.toString(), url.toString()));
        return new SandboxBody(
                info.id(),
                info.name().orElse(null),
                info.state().label(),
                info.error().orElse(null),
                info.runtime().label(),
                info.isolation().label(),
                info.createdAt().truncatedTo(ChronoUnit.MILLIS).toString(),
                info.parent().orElse(null),
                info.namespace().isEmpty() ? null : info.namespace(),
                info.image(),
                info.vcpu(),
                info.memoryBytes(),
                info.diskBytes(),
                new TreeMap<>(info.labels()),
                info.allowedHosts(),
                info.capabilities(),
                ports,
                info.volumes().stream().map(Mount::of).toList(),
                info.timeout().map(SandboxBody::seconds).orElse(null),
                info.idleTimeout().map(SandboxBody::seconds).orElse(null),
                info.preserve() ? "preserve" : "cleanup",
                info.durable(),
                info.leasedUntil().map(Instant::toString).orElse(null));
    }

    static double seconds(Duration time) {
        return time.toMillis() / 1e3;
    }
}
