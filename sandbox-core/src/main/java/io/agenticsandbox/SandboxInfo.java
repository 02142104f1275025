package io.agenticsandbox;

import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * A sandbox's entry in a listing.
 *
 * @param error why the last start failed
 * @param durable whether the sandbox outlasts the server
 */
public record SandboxInfo(
        String id,
        Optional<String> name,
        State state,
        RuntimeKind runtime,
        Optional<String> parent,
        String image,
        int vcpu,
        long memoryBytes,
        long diskBytes,
        Map<String, String> labels,
        Instant createdAt,
        List<String> allowedHosts,
        List<String> capabilities,
        Map<Integer, URI> ports,
        String namespace,
        Optional<String> error,
        List<VolumeMount> volumes,
        Optional<Duration> timeout,
        Optional<Duration> idleTimeout,
        boolean preserve,
        boolean durable,
        Optional<Instant> leasedUntil,
        Isolation isolation) {

    /** Uses the runtime's minimum isolation. */
    public SandboxInfo(
            String id,
            Optional<String> name,
            State state,
            RuntimeKind runtime,
            Optional<String> parent,
            String image,
            int vcpu,
            long memoryBytes,
            long diskBytes,
            Map<String, String> labels,
            Instant createdAt,
            List<String> allowedHosts,
            List<String> capabilities,
            Map<Integer, URI> ports,
            String namespace,
            Optional<String> error,
            List<VolumeMount> volumes,
            Optional<Duration> timeout,
            Optional<Duration> idleTimeout,
            boolean preserve,
            boolean durable,
            Optional<Instant> leasedUntil) {
        this(
                id,
                name,
                state,
                runtime,
                parent,
                image,
                vcpu,
                memoryBytes,
                diskBytes,
                labels,
                createdAt,
                allowedHosts,
                capabilities,
                ports,
                namespace,
                error,
                volumes,
                timeout,
                idleTimeout,
                preserve,
                durable,
                leasedUntil,
                runtime.isolation());
    }
    /** A stopped, suspended or failed sandbox keeps its files, and starts at its next call. */
    public enum State {
        CREATING,
        RUNNING,
        STOPPED,
        SUSPENDED,
        FAILED;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
