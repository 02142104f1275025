package io.agenticsandbox.internal.runtime.kubernetes;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClientTimeoutException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Starts, finds, changes and removes Pods. */
record Pods(Cluster cluster) {
    /** A node's first Pod pulls the image. */
    private static final Duration MAX_START_TIME = Duration.ofMinutes(5);

    private static final Duration MAX_REMOVAL_TIME = Duration.ofMinutes(1);
    private static final Duration DEFAULT_REMOVAL = Duration.ofSeconds(20);
    private static final Duration STATUS_DELAY = Duration.ofSeconds(3);
    private static final Duration MIN_WAIT = Duration.ofSeconds(5);

    /**
     * Returns when the Pod runs. The cluster gets {@code patience} to find capacity or recover from a fault, and
     * longer for an ordinary delay.
     */
    Pod start(Pod wanted, Duration patience) throws IOException, InterruptedException {
        String name = cluster.create(wanted).getMetadata().getName();
        long deadline = System.nanoTime() + MAX_START_TIME.toNanos();
        while (true) {
            Pod pod = await(
                    name,
                    seen -> seen == null
                            || PodStates.isUp(seen)
                            || PodStates.endOf(seen).isPresent(),
                    Collections.max(List.of(patience, MIN_WAIT)));
            if (pod != null && PodStates.isUp(pod)) {
                return pod;
            }
            Optional<String> fault = PodStates.endOf(pod).or(() -> PodStates.whyUnscheduled(requireNonNull(pod)));
            fault = fault.isPresent() ? fault : warningAbout(name);
            if (fault.isPresent() || System.nanoTime() > deadline) {
                throw new IOException(
                        fault.orElse("its Pod did not start within " + MAX_START_TIME.toMinutes() + " minutes") + ".");
            }
        }
    }

    List<Pod> labelled(String label, String value) throws IOException, InterruptedException {
        return cluster.call(api -> api.pods().withLabel(label, value).list().getItems());
    }

    /** Applies a JSON patch atomically. */
    Pod patch(String name, List<JsonObject> operations) throws IOException, InterruptedException {
        Pod target = new io.fabric8.kubernetes.api.model.PodBuilder()
                .withNewMetadata()
                .withName(name)
                .endMetadata()
                .build();
        return cluster.call(
                api -> api.pods().resource(target).patch(PatchContext.of(PatchType.JSON), Json.text(operations)));
    }

    static JsonObject operation(String kind, String path, Object value) {
        return new JsonObject().put("op", kind).put("path", path).put("value", value);
    }

    /** Why the Pod ended. Its status is updated shortly after its streams close. */
    Optional<String> whyEnded(String name) throws IOException, InterruptedException {
        Optional<String> known = PodStates.endOf(find(name));
        return known.isPresent()
                ? known
                : PodStates.endOf(await(name, pod -> PodStates.endOf(pod).isPresent(), STATUS_DELAY));
    }

    /** Keeps the cluster from deleting the children's Pods with this one. */
    void disownChildrenOf(String name) throws IOException, InterruptedException {
        for (Pod child : labelled(Labels.PARENT_POD, name)) {
            try {
                patch(child.getMetadata().getName(), List.of(operation("add", "/metadata/ownerReferences", List.of())));
            } catch (Cluster.Refusal refusal) {
                if (refusal.status != HttpURLConnection.HTTP_NOT_FOUND) {
                    throw refusal;
                }
            }
        }
    }

    void requestRemoval(String name) throws IOException, InterruptedException {
        cluster.call(api -> api.pods().withName(name).delete());
    }

    /** Returns when it is gone, which frees its claims and its share of a quota. */
    void remove(String name) throws IOException, InterruptedException {
        requestRemoval(name);
        if (await(name, Objects::isNull, MAX_REMOVAL_TIME) != null) {
            throw new IOException("the Pod " + name + " is still terminating. Its node may be down.");
        }
    }

    /** Does not fail if a Pod remains: a Pod on a node that is down would block the next server from its sandboxes. */
    void removeAll(List<String> names) throws IOException, InterruptedException {
        for (String name : names) {
            disownChildrenOf(name);
            requestRemoval(name);
        }
        long deadline = System.nanoTime() + DEFAULT_REMOVAL.toNanos();
        for (String name : names) {
            Duration left = Duration.ofNanos(deadline - System.nanoTime());
            if (left.isPositive()) {
                await(name, Objects::isNull, left);
            }
        }
    }

    @Nullable
    Pod find(String name) throws IOException, InterruptedException {
        return cluster.call(api -> api.pods().withName(name).get());
    }

    /** The Pod as it is when the condition holds, or when the time is up. */
    private @Nullable Pod await(String name, Predicate<@Nullable Pod> condition, Duration time)
            throws IOException, InterruptedException {
        Optional<Pod> pod = cluster.call(api -> {
            try {
                return Optional.ofNullable(api.pods()
                        .withName(name)
                        .waitUntilCondition(condition, time.toMillis(), TimeUnit.MILLISECONDS));
            } catch (KubernetesClientTimeoutException notYet) {
                return Optional.ofNullable(find(name));
            }
        });
        return pod.orElse(null);
    }

    /** A volume that cannot be mounted, or a runtime that is missing, shows only in events. Both come before a pull. */
    private Optional<String> warningAbout(String name) throws IOException, InterruptedException {
        List<Event> events = cluster.call(api ->
                api.v1().events().withField("involvedObject.name", name).list().getItems());
        if (events.stream().anyMatch(event -> "Pulling".equals(event.getReason()))) {
            return Optional.empty();
        }
        return events.stream()
                .filter(event -> "Warning".equals(event.getType()) && !"FailedScheduling".equals(event.getReason()))
                .map(event -> "its Pod cannot start " + PodStates.quoted(event.getReason(), event.getMessage()))
                .findFirst();
    }
}
