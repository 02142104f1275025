package io.agenticsandbox.internal.runtime.kubernetes;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.Isolation;
import io.agenticsandbox.KubernetesSettings;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.ExternalImages;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs each sandbox in a Pod that bears its server's id as a label. */
public final class KubernetesRuntime implements SandboxRuntime {
    private static final String CLUSTER_NOTE = "kubernetes";
    private static final String POLICY = "agentic-sandbox-deny-all";
    private static final String REMEDY =
            "Check that kubectl works with this kubeconfig, and that its user has the rights in deploy/rbac.yaml.";

    private final RuntimeContext context;
    private final KubernetesSettings settings;
    private final PodContents contents;
    private @Nullable Cluster cluster;

    public KubernetesRuntime(RuntimeContext context) {
        this.context = context;
        this.settings = context.settings().kubernetes();
        this.contents = new PodContents(context);
    }

    /** Usable only if the settings name this runtime: a kubeconfig alone is not permission to use its cluster. */
    @Override
    public RuntimeReport probe() throws InterruptedException {
        if (!context.settings().runtime().equals(Optional.of(RuntimeKind.KUBERNETES))) {
            return unusable("it is used only when it is named", "Pass --runtime kubernetes.");
        }
        try {
            Cluster api = cluster();
            requirePolicy(api);
            context.folder().note(CLUSTER_NOTE, List.of(api.address(), api.context(), api.namespace()));
            Optional<String> handler = handler(api);
            String detail = "namespace " + api.namespace() + " at " + api.address() + ", on "
                    + handler.map(name -> "the handler " + name).orElse("the nodes' default runtime");
            Isolation isolation =
                    handler.filter(name -> name.contains("kata")).isPresent() ? Isolation.VM : Isolation.CONTAINER;
            return new RuntimeReport(RuntimeKind.KUBERNETES, true, detail, "", limits(), isolation);
        } catch (IOException e) {
            return unusable(String.valueOf(e.getMessage()), REMEDY);
        }
    }

    @Override
    public RuntimeReport examine() throws InterruptedException {
        RuntimeReport report = probe();
        if (!report.usable()) {
            return report;
        }
        try {
            Pods pods = new Pods(cluster());
            Pod trial = launch(MachineConfig.defaultOf(context.settings()))
                    .spec()
                    .build(context.folder().id(), context.folder().newName("disk"), Optional.empty(), true);
            String name = trial.getMetadata().getName();
            try {
                pods.start(trial, context.settings().queueTimeout());
                String remedy = new Sidecar(pods, name).reachesApiServer() ? PodContents.OPEN_NETWORK : "";
                return new RuntimeReport(
                        report.runtime(), true, report.detail(), remedy, report.limits(), report.isolation());
            } finally {
                pods.requestRemoval(name);
            }
        } catch (IOException | SandboxException e) {
            return unusable(
                    "a trial failed: " + e.getMessage(),
                    "Mend that. `agentic-sandbox image build --runtime kubernetes` makes the image.");
        }
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException {
        String name = context.settings().image();
        if (!Image.isOwn(name) && !name.startsWith(ExternalImages.REGISTRY)) {
            return name;
        }
        Image image = context.image(Image.isOwn(name) ? name : Settings.BASE_IMAGE);
        String reference = contents.referenceTo(image);
        String local = context.build(image, ImageFormat.DOCKER, builder, progress);
        progress.accept(
                settings.registry().isPresent()
                        ? "Push it: docker tag " + local + " " + reference + " && docker push " + reference
                        : "Load " + local + " into the nodes, or pass --kube-registry.");
        return reference;
    }

    @Override
    public @Nullable String imageVersion(MachineConfig config) throws IOException, InterruptedException {
        return contents.find(config).map(Image::version).orElse(null);
    }

    /** Even with a VM's handler, a root Pod needs a namespace that admits it, which only the operator knows. */
    @Override
    public String rootRefusal() {
        return RootPolicy.refusal(context.settings(), RootPolicy.Exposure.HOST_ROOT);
    }

    @Override
    public int maxPooled(MachineConfig config) {
        return config.gpu() ? 0 : Integer.MAX_VALUE;
    }

    @Override
    public boolean outlastsServers() {
        return true;
    }

    @Override
    public boolean storesPreservedApart() {
        return true;
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        if (config.builds() || Recipes.isBuilt(config.image())) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "Images are not built on kubernetes. Install in the sandbox, or ask the operator to push an image and name it with --allow-image.");
        }
        contents.find(config);
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        return PodDisk.create(launch(config));
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return PodDisk.open(launch(config), name);
    }

    @Override
    public void erase(String name) throws IOException, InterruptedException {
        PodDisk.erase(cluster(), name);
    }

    /** Leaves the Pods of kept disks running, for the next server to attach to. */
    @Override
    public void sweep(Set<String> kept) throws IOException, InterruptedException {
        List<String> noted = context.folder().noted(CLUSTER_NOTE);
        Cluster api = noted.isEmpty() ? cluster() : clusterAt(noted.get(0), noted.get(1), noted.get(2));
        String server = context.folder().id();
        Pods pods = new Pods(api);
        pods.removeAll(pods.labelled(Labels.SERVER, server).stream()
                .filter(pod -> !kept.contains(Labels.read(pod, Labels.DISK)))
                .map(pod -> pod.getMetadata().getName())
                .toList());
        Claims claims = new Claims(api);
        for (String disk : claims.disksOf(server)) {
            if (!kept.contains(disk)) {
                claims.remove(disk);
            }
        }
    }

    private PodLaunch launch(MachineConfig config) throws IOException, InterruptedException {
        SandboxPod spec = new SandboxPod(
                settings,
                config,
                contents.imagesOf(config),
                rootRefusal(),
                context.mounts(config).stream().map(Mounts.Mount::target).toList(),
                new PodDeadline(context.settings().maxLifetime().orElseThrow()));
        return new PodLaunch(context, cluster(), spec, contents);
    }

    private synchronized Cluster cluster() throws IOException {
        if (cluster == null) {
            cluster = Cluster.open(
                    settings.context().orElse(""), settings.namespace().orElse(""));
        }
        return cluster;
    }

    /** Fails if the cluster's address has changed. Another cluster would report no Pods, and they would be leaked. */
    private synchronized Cluster clusterAt(String address, String contextName, String namespace) throws IOException {
        Cluster found = cluster == null ? Cluster.open(contextName, namespace) : cluster;
        if (!found.address().equals(address)) {
            throw new IOException("its Pods are at " + address + ", and the kubeconfig now names " + found.address());
        }
        return found;
    }

    /** One policy serves all servers in the namespace, and stays when they end. */
    private static void requirePolicy(Cluster api) throws IOException, InterruptedException {
        NetworkPolicy wanted = new NetworkPolicyBuilder()
                .withNewMetadata()
                .withName(POLICY)
                .endMetadata()
                .withNewSpec()
                .withNewPodSelector()
                .withMatchLabels(Labels.MANAGED)
                .endPodSelector()
                .withPolicyTypes("Ingress", "Egress")
                .endSpec()
                .build();
        NetworkPolicy found = api.call(client -> client.resource(wanted).get());
        if (!wanted.getSpec().equals((found == null ? api.create(wanted) : found).getSpec())) {
            throw new IOException("the NetworkPolicy " + POLICY + " has been changed, and may not deny all");
        }
    }

    private Optional<String> handler(Cluster api) throws IOException, InterruptedException {
        if (settings.runtimeClass().isEmpty()) {
            return Optional.empty();
        }
        String name = settings.runtimeClass().get();
        RuntimeClass found =
                api.call(client -> client.runtimeClasses().withName(name).get());
        if (found == null) {
            throw new IOException("the cluster has no RuntimeClass " + name);
        }
        return Optional.of(found.getHandler());
    }

    private static Map<String, String> limits() {
        Map<String, String> limits = new LinkedHashMap<>();
        limits.put("memory", "the container's limit");
        limits.put("cpu", "the container's limit");
        limits.put("processes", "only the kubelet's podPidsLimit, if that is set");
        limits.put("disk", "soft (watched from inside), then eviction or the claim's size");
        return limits;
    }

    private static RuntimeReport unusable(String reason, String remedy) {
        return new RuntimeReport(RuntimeKind.KUBERNETES, false, reason.replaceFirst("\\.$", ""), remedy, Map.of());
    }
}
