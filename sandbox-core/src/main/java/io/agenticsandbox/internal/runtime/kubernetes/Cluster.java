package io.agenticsandbox.internal.runtime.kubernetes;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** One namespace of one API server. Every request is bounded, and a refusal carries the cluster's reason. */
final class Cluster {
    static final Duration REQUEST_DEADLINE = Duration.ofSeconds(10);

    private static final int RETRIES = 2;
    private static final int MAX_CREATIONS = 8;
    private static final Duration CONFLICT_PAUSE = Duration.ofMillis(50);

    /** Requests made with fabric8. */
    interface Request<T extends @Nullable Object> {
        T send(KubernetesClient client) throws IOException, InterruptedException;
    }

    /** A request that the API server answered with an error. */
    static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;

        final int status;

        Refusal(Status answer, Throwable cause) {
            super("Kubernetes refused: " + answer.getMessage() + ".", cause);
            this.status = requireNonNullElse(answer.getCode(), 0);
        }
    }

    private final KubernetesClient client;

    Cluster(KubernetesClient client) {
        this.client = client;
    }

    /** An empty context or namespace is the one that kubectl would use. */
    static Cluster open(String context, String namespace) throws IOException {
        try {
            Config config = Config.autoConfigure(context.isEmpty() ? null : context);
            if (!context.isEmpty() && !context.equals(contextOf(config))) {
                throw new IOException("the kubeconfig has no context " + context);
            }
            config.setNamespace(namespace.isEmpty() ? requireNonNullElse(config.getNamespace(), "default") : namespace);
            config.setConnectionTimeout((int) REQUEST_DEADLINE.toMillis());
            config.setRequestTimeout((int) REQUEST_DEADLINE.toMillis());
            config.setRequestRetryBackoffLimit(RETRIES);
            return new Cluster(new KubernetesClientBuilder()
                    .withConfig(config)
                    .withHttpClientFactory(new JdkHttpClientFactory())
                    .build());
        } catch (RuntimeException e) {
            throw new IOException("the kubeconfig cannot be used: " + rootOf(e), e);
        }
    }

    String address() {
        return client.getConfiguration().getMasterUrl();
    }

    String context() {
        return contextOf(client.getConfiguration());
    }

    String namespace() {
        return client.getNamespace();
    }

    <T extends @Nullable Object> T call(Request<T> request) throws IOException, InterruptedException {
        try {
            return request.send(client);
        } catch (KubernetesClientException e) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            Status answer = e.getStatus();
            if (answer != null && String.valueOf(answer.getMessage()).contains("exceeded quota")) {
                throw new SandboxException(
                        QUOTA_EXCEEDED,
                        "Kubernetes refused: " + answer.getMessage()
                                + ". Delete a sandbox, or ask the operator to raise the ResourceQuota.",
                        e);
            }
            throw answer == null ? unreachable(e) : new Refusal(answer, e);
        }
    }

    /** Creates the object unless it exists, so that a request whose response was lost can be retried. */
    <T extends HasMetadata> T create(T object) throws IOException, InterruptedException {
        for (int attempt = 1; ; attempt++) {
            try {
                return call(api -> api.resource(object).create());
            } catch (Refusal refusal) {
                if (refusal.status != HttpURLConnection.HTTP_CONFLICT) {
                    throw refusal;
                }
                Optional<T> existing =
                        call(api -> Optional.ofNullable(api.resource(object).get()));
                if (existing.isPresent()) {
                    return existing.get();
                }
                // Creations that race to update a ResourceQuota get a conflict too.
                if (attempt == MAX_CREATIONS) {
                    throw refusal;
                }
                Thread.sleep(ThreadLocalRandom.current().nextLong(attempt * CONFLICT_PAUSE.toMillis()));
            }
        }
    }

    IOException unreachable(Throwable failure) {
        return new IOException(
                "the Kubernetes API server at " + address() + " does not answer (" + rootOf(failure) + ").", failure);
    }

    private static String contextOf(Config config) {
        return config.getCurrentContext() == null
                ? ""
                : config.getCurrentContext().getName();
    }

    /** Returns the message of the deepest cause that has one. */
    private static String rootOf(Throwable failure) {
        String reason = failure.toString();
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof java.net.ConnectException) {
                return requireNonNullElse(cause.getMessage(), "no connection could be made");
            }
            reason = requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
        }
        return reason;
    }
}
