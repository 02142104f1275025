package io.agenticsandbox.server.config;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.IntegrationChoice;
import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Converts an AgentSandbox that a caller sends into the options of one sandbox. */
public final class SpecParser {
    public static final int MAX_BYTES = Node.MAX_BYTES;
    private static final JsonObject SCHEMA = RestSchema.spec();

    private SpecParser() {}

    /**
     * Parses a complete AgentSandbox, or an object with name, labels, profile, from and spec. The spec field may
     * itself be a complete AgentSandbox.
     */
    public static SandboxOptions ofRequest(String source, byte[] body) {
        Node root = Node.parse(source, body);
        boolean isWhole = isWhole(root);
        Node head = isWhole ? checked(root).get("metadata") : root.only("name", "labels", "profile", "from", "spec");
        Node document = !isWhole && isWhole(root.get("spec")) ? checked(root.get("spec")) : root;
        Node spec = document.get("spec").conformTo(SCHEMA.object("properties").object("spec"));
        Stream.of("kernel", "rootfs")
                .map(spec.get("image")::get)
                .filter(Node::isPresent)
                .findFirst()
                .ifPresent(file -> {
                    throw new SandboxException(
                            DENIED,
                            file.place() + ": " + file.key()
                                    + " names a file of the server's, so only its --spec may have it.");
                });
        // If spec is a complete AgentSandbox, the request's name and labels override its metadata.
        Node metadata = document.get("metadata");
        Map<String, String> labels = new HashMap<>(metadata.get("labels").pairs());
        labels.putAll(head.get("labels").pairs());
        SandboxOptions options = options(spec).withLabels(labels);
        options = metadata.get("name").optionalText().map(options::withName).orElse(options);
        options = head.get("name").optionalText().map(options::withName).orElse(options);
        options = head.get("profile").optionalText().map(options::withProfile).orElse(options);
        return head.get("from").optionalText().map(options::withOrigin).orElse(options);
    }

    /**
     * Validates a spec as far as possible without a server. Returns false if the file is not a spec; it may be a
     * config.
     */
    public static boolean validate(Path file) {
        Node root = Node.read(file);
        if (isWhole(root)) {
            options(checked(root).get("spec"));
        }
        return isWhole(root);
    }

    static Node checked(Node root) {
        if (!root.isPresent()) {
            throw root.refusal("is empty. Begin with apiVersion: v1 and kind: AgentSandbox.");
        }
        return root.conformTo(SCHEMA);
    }

    static SandboxOptions withSizes(SandboxOptions given, Node sizes) {
        SandboxOptions options = sizes.get("vcpu")
                .as(vcpu -> vcpu.count(1, 1024))
                .map(given::withVcpu)
                .orElse(given);
        options = sizes.get("memory")
                .size(Configuration.MIN_MEMORY)
                .map(options::withMemoryBytes)
                .orElse(options);
        return sizes.get("disk")
                .size(Configuration.MIN_DISK)
                .map(options::withDiskBytes)
                .orElse(options);
    }

    static List<VolumeMount> volumes(Node spec) {
        return spec.get("storage").get("volumes").items().stream()
                .map(volume -> {
                    VolumeMount mount = VolumeMount.of(
                            volume.get("name").text(), volume.get("path").text());
                    mount = volume.get("size")
                            .size(Configuration.MIN_DISK)
                            .map(mount::withSizeBytes)
                            .orElse(mount);
                    return volume.get("mode")
                            .notNull()
                            .as(mode -> mode.word().equals("ro"))
                            .map(mount::withReadOnly)
                            .orElse(mount);
                })
                .toList();
    }

    static Optional<List<String>> writableFolders(Node spec) {
        return spec.get("storage").get("writableFolders").asGrant(Node::texts);
    }

    /** Returns the listed capability names. Rejects unknown names, as in a spec. */
    static List<String> capabilityNames(Node listed) {
        return listed.conformTo(SCHEMA.object("properties")
                        .object("spec")
                        .object("properties")
                        .object("capabilities"))
                .texts();
    }

    static List<Integer> ingress(Node spec) {
        return spec.get("network").get("ingress").items().stream()
                .map(item -> item.get("port").count(1, 65_535))
                .toList();
    }

    static Optional<String> startCommand(Node spec) {
        return spec.get("lifecycle").get("onStart").optionalText();
    }

    static Optional<Boolean> preserve(Node spec) {
        return spec.get("lifecycle").get("onExit").as(word -> word.word().equals("preserve"));
    }

    private static boolean isWhole(Node root) {
        return Stream.of("apiVersion", "kind", "metadata")
                .anyMatch(key -> root.get(key).isPresent());
    }

    private static SandboxOptions options(Node spec) {
        SandboxOptions options = withSizes(SandboxOptions.defaults(), spec.get("resources"))
                .withEnv(spec.get("env").pairs())
                .withIngressPorts(ingress(spec));
        Node egress = spec.get("network").get("egress");
        options = runtime(spec.get("runtime")).map(options::withRuntime).orElse(options);
        options = spec.get("resources")
                .get("gpu")
                .as(Node::flag)
                .map(options::withGpu)
                .orElse(options);
        options = spec.get("image")
                .get("source")
                .optionalText()
                .map(options::withImage)
                .orElse(options);
        options = spec.get("network")
                .get("mode")
                .as(mode -> Network.Mode.valueOf(mode.word().toUpperCase(Locale.ROOT)))
                .map(options::withNetworkMode)
                .orElse(options);
        options = egress.isNull() ? options.withAllowInternet(false).withAllowedHosts(List.of()) : options;
        options = egress.get("allowInternet")
                .asGrant(Node::flag)
                .map(options::withAllowInternet)
                .orElse(options);
        options = egress.get("allowedHosts")
                .asGrant(Node::texts)
                .map(options::withAllowedHosts)
                .orElse(options);
        options = spec.get("storage").get("volumes").isPresent() ? options.withVolumes(volumes(spec)) : options;
        options = spec.get("lifecycle")
                .get("timeout")
                .duration()
                .map(options::withTimeout)
                .orElse(options);
        options = spec.get("lifecycle")
                .get("idleTimeout")
                .duration()
                .map(options::withIdleTimeout)
                .orElse(options);
        options = writableFolders(spec).map(options::withWritableFolders).orElse(options);
        options = startCommand(spec).map(options::withStartCommand).orElse(options);
        options = preserve(spec).map(options::withPreserve).orElse(options);
        options = spec.get("integrations")
                .asGrant(all -> all.items().stream().map(SpecParser::choice).toList())
                .map(options::withIntegrations)
                .orElse(options);
        return capabilities(spec).map(options::withCapabilities).orElse(options);
    }

    /**
     * Returns the listed capabilities plus those that integrations and ingress ports need. Empty if the key is absent.
     */
    static Optional<List<String>> capabilities(Node spec) {
        return spec.get("capabilities").asGrant(listed -> withImplied(listed.texts(), spec));
    }

    private static List<String> withImplied(List<String> listed, Node spec) {
        Set<String> all = new LinkedHashSet<>(listed);
        spec.get("integrations")
                .items()
                .forEach(integration -> all.add(integration.get("type").word()));
        if (all.contains("nats")) {
            all.add("messaging");
        }
        if (!ingress(spec).isEmpty()) {
            all.add("expose_ports");
        }
        return List.copyOf(all);
    }

    private static Optional<RuntimeKind> runtime(Node runtime) {
        return runtime.get("type")
                .as(Node::word)
                .filter(type ->
                        !type.equals("auto") && !runtime.get("preference").isPresent())
                .map(type -> RuntimeKind.valueOf(type.toUpperCase(Locale.ROOT)));
    }

    private static IntegrationChoice choice(Node wanted) {
        Node repos = wanted.get("allowedRepos");
        // IntegrationChoice treats an empty list as all offered repositories.
        if (repos.asGrant(Node::texts).filter(List::isEmpty).isPresent()) {
            throw repos.refusal("has no entries. List some, or remove the integration.");
        }
        IntegrationChoice choice = IntegrationChoice.of(Integrations.checkedType(wanted))
                .withAllowedRepos(repos.texts())
                .withReadOnly(wanted.get("readOnly").flag())
                .withBucket(wanted.get("bucket").optionalText().orElse(""))
                .withMount(wanted.get("mount").optionalText().orElse(""))
                .withPrefix(wanted.get("prefix").optionalText().orElse(""));
        choice = wanted.get("credentials")
                .optionalText()
                .map(choice::withCredentials)
                .orElse(choice);
        return wanted.get("endpoint")
                .optionalText()
                .map(endpoint -> endpoint.replaceFirst("^\\w+://([^/@]*@)?", "").replaceFirst("/.*", ""))
                .map(choice::withEndpoint)
                .orElse(choice);
    }
}
