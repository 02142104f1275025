package io.agenticsandbox.server.config;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** The file of --spec: an AgentSandbox, which describes the server's default sandbox. */
record Spec(Optional<String> name, Node spec) {
    static Spec read(Path file) {
        Node root = SpecParser.checked(Node.read(file));
        return new Spec(root.get("metadata").get("name").optionalText(), root.get("spec"));
    }

    /** Returns the spec's fields that also exist as flags. */
    Map<Option, Values.Given> settings() {
        Node runtime = spec.get("runtime");
        Node resources = spec.get("resources");
        Node image = spec.get("image");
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
        if (!runtime.get("preference").isPresent()) {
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

    /** Applies the parts that are not flags. */
    Settings applyTo(Settings settings, Values values) {
        Network network = settings.network()
                .withMode(mode(values))
                .withIngressPorts(SpecParser.ingress(spec))
                .withIntegrations(spec.get("integrations").items().stream()
                        .map(item -> Integrations.read(item, values))
                        .toList());
        Settings applied = settings.withNetwork(network)
                .withFiles(SpecParser.writableFolders(spec)
                        .map(settings.files()::withWritableFolders)
                        .orElse(settings.files()))
                .withEnv(spec.get("env").pairs())
                .withVolumes(SpecParser.volumes(spec))
                .withPreserve(SpecParser.preserve(spec).orElse(false));
        applied = SpecParser.startCommand(spec).map(applied::withStartCommand).orElse(applied);
        return SpecParser.capabilities(spec).map(applied::withCapabilities).orElse(applied);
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
}
