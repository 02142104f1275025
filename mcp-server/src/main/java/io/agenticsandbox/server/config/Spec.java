package io.agenticsandbox.server.config;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** The file of --spec: an AgentSandbox, which describes the server's default sandbox. */
record Spec(Node spec) {
    static Spec read(Path file) {
        Node root = Node.read(file).only("apiVersion", "kind", "metadata", "spec");
        root.get("apiVersion").choice("v1");
        root.get("kind").choice("agentsandbox");
        root.get("metadata").only("name", "labels");
        Node spec = root.get("spec")
                .only(
                        "runtime",
                        "resources",
                        "image",
                        "env",
                        "network",
                        "storage",
                        "lifecycle",
                        "capabilities",
                        "integrations");
        spec.get("network").only("mode", "egress", "ingress").get("egress").only("allowInternet", "allowedHosts");
        Node onExit =
                spec.get("lifecycle").only("timeout", "idleTimeout", "onExit").get("onExit");
        if (onExit.isPresent()) {
            onExit.choice("cleanup");
        }
        if (!spec.get("storage").only("volumes").get("volumes").items().isEmpty()) {
            throw spec.get("storage")
                    .refusal("is not supported: the server has no volumes. For data to read, use --mount.");
        }
        return new Spec(spec);
    }

    /** The parts that are also flags. */
    Map<Option, Values.Given> settings() {
        Node runtime = spec.get("runtime").only("type", "preference");
        Node resources = spec.get("resources").only("vcpu", "memory", "disk", "gpu");
        Node image = spec.get("image").only("source", "kernel", "rootfs");
        Node egress = spec.get("network").get("egress");
        Map<Option, Node> nodes = new EnumMap<>(Map.of(
                Option.VCPU,
                resources.get("vcpu"),
                Option.MEMORY,
                resources.get("memory"),
                Option.DISK,
                resources.get("disk"),
                Option.GPU,
                resources.get("gpu"),
                Option.IMAGE,
                image.get("source"),
                Option.KERNEL,
                image.get("kernel"),
                Option.ROOTFS,
                image.get("rootfs"),
                Option.ALLOW_INTERNET,
                egress.get("allowInternet"),
                Option.ALLOW_HOST,
                egress.get("allowedHosts")));
        nodes.put(Option.MAX_LIFETIME, spec.get("lifecycle").get("timeout"));
        nodes.put(Option.IDLE_TIMEOUT, spec.get("lifecycle").get("idleTimeout"));
        if (runtime.get("preference").isPresent()) {
            runtime.get("preference").choice("firecracker-preferred");
        } else {
            nodes.put(Option.RUNTIME, runtime.get("type"));
        }
        Map<Option, Values.Given> settings = new EnumMap<>(Option.class);
        nodes.forEach((option, node) -> {
            if (node.isPresent()) {
                settings.put(option, ConfigFile.given(option, node));
            }
        });
        return settings;
    }

    /** The rest. */
    Settings applyTo(Settings settings, Values values) {
        Network network = settings.network()
                .withMode(mode(values))
                .withIngressPorts(spec.get("network").get("ingress").items().stream()
                        .map(item -> port(item.only("port").get("port")))
                        .toList())
                .withIntegrations(spec.get("integrations").items().stream()
                        .map(item -> Integrations.read(item, values))
                        .toList());
        Map<String, String> env = new HashMap<>();
        spec.get("env").members().forEach(variable -> env.put(variable.key(), variable.text()));
        Settings applied = settings.withNetwork(network).withEnv(env);
        return spec.get("capabilities").isPresent()
                ? applied.withCapabilities(spec.get("capabilities").texts())
                : applied;
    }

    private Network.Mode mode(Values values) {
        Node mode = spec.get("network").get("mode");
        String word = mode.isPresent() ? mode.choice("isolated", "bridge", "host") : "isolated";
        if (!word.equals("isolated") && !values.texts(Option.ALLOW_NETWORK_MODE).contains(word)) {
            throw new SandboxException(
                    DENIED,
                    mode.place() + ": the mode " + word + " bypasses the gateway, and needs --allow-network-mode "
                            + word + ".");
        }
        return Network.Mode.valueOf(word.toUpperCase(Locale.ROOT));
    }

    private static int port(Node port) {
        if (!port.text().matches("[1-9]\\d{0,4}") || Integer.parseInt(port.text()) > 65_535) {
            throw port.refusal("must be from 1 to 65535.");
        }
        return Integer.parseInt(port.text());
    }
}
