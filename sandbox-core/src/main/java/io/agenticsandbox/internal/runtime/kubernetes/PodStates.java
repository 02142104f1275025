package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.internal.agent.Clip;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a Pod's status. A reason is a clause in the cluster's own words. */
final class PodStates {
    /** The kubelet would try these again for ever. */
    private static final Pattern HOPELESS = Pattern.compile(".*(Err|BackOff|Invalid).*");

    private static final int MAX_REASON_LENGTH = 600;

    private PodStates() {}

    static boolean runs(Pod pod, String container) {
        return pod.getMetadata().getDeletionTimestamp() == null
                && !"Failed".equals(pod.getStatus().getPhase())
                && statesOf(pod, container).anyMatch(state -> state.getRunning() != null);
    }

    static boolean isUp(Pod pod) {
        return runs(pod, SandboxPod.SANDBOX) && runs(pod, SandboxPod.SIDECAR);
    }

    /** Why it has ended, or will never run. Null stands for one that is gone. */
    static Optional<String> endOf(@Nullable Pod pod) {
        if (pod == null) {
            return Optional.of("its Pod was deleted");
        }
        return condition(pod, "DisruptionTarget", "True")
                .map(why -> "its Pod was evicted " + why)
                .or(() -> Optional.ofNullable(pod.getStatus().getReason())
                        .map(reason -> "its Pod ended "
                                + quoted(reason, pod.getStatus().getMessage())))
                .or(() -> Optional.ofNullable(pod.getMetadata().getDeletionTimestamp())
                        .map(time -> "its Pod was deleted"))
                .or(() -> Stream.concat(
                                unfinishedInitStates(pod),
                                Stream.of(SandboxPod.SANDBOX, SandboxPod.SIDECAR)
                                        .flatMap(container -> statesOf(pod, container)))
                        .flatMap(state -> faultOf(state).stream())
                        .findFirst());
    }

    static Optional<String> whyUnscheduled(Pod pod) {
        return condition(pod, "PodScheduled", "False").map(why -> "its Pod fits no node " + why);
    }

    static String quoted(@Nullable String reason, @Nullable String message) {
        return "(" + reason
                + (message == null || message.isBlank()
                        ? ""
                        : ": " + Clip.of(message.strip()).within(MAX_REASON_LENGTH))
                + ")"
                + (message != null && message.contains("exec format error")
                        ? ", because its image is for another architecture than its node. Build and push the image on a machine like the nodes"
                        : "");
    }

    private static Optional<String> faultOf(ContainerState state) {
        if (state.getTerminated() != null) {
            return Optional.of(
                    "its container ended with code " + state.getTerminated().getExitCode() + " "
                            + quoted(
                                    state.getTerminated().getReason(),
                                    state.getTerminated().getMessage()));
        }
        return Optional.ofNullable(state.getWaiting())
                .filter(waiting ->
                        HOPELESS.matcher(String.valueOf(waiting.getReason())).matches())
                .map(waiting -> "its container cannot start " + quoted(waiting.getReason(), waiting.getMessage()));
    }

    private static Optional<String> condition(Pod pod, String type, String status) {
        return pod.getStatus().getConditions().stream()
                .filter(condition -> condition.getType().equals(type)
                        && condition.getStatus().equals(status))
                .findFirst()
                .map(condition -> quoted(condition.getReason(), condition.getMessage()));
    }

    private static Stream<ContainerState> statesOf(Pod pod, String container) {
        return pod.getStatus().getContainerStatuses().stream()
                .filter(status -> status.getName().equals(container))
                .map(ContainerStatus::getState);
    }

    private static Stream<ContainerState> unfinishedInitStates(Pod pod) {
        return pod.getStatus().getInitContainerStatuses().stream()
                .map(ContainerStatus::getState)
                .filter(state ->
                        state.getTerminated() == null || state.getTerminated().getExitCode() != 0);
    }
}
