package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.InnerService;
import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.nats.BuiltInBridge;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The network gateway through which one server's sandboxes reach anything outside. */
public final class Gateway {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);

    private final Settings settings;
    private final Trust trust;
    private final Upstreams upstreams;
    private final Rights rights;
    private final Secrets secrets;
    private final FamilyNetwork family = new FamilyNetwork();
    private final Map<Integer, Bridge> defaultBridges;
    /** Bridges that every sandbox has, unless an integration uses the same port. */
    private final Map<Integer, Bridge> ownBridges = new ConcurrentHashMap<>();

    private @Nullable Authority authority;

    /** Refuses malformed settings. */
    public Gateway(Settings settings, SecretStore tenantSecrets) {
        this(settings, tenantSecrets, Upstreams::new);
    }

    Gateway(Settings settings, SecretStore tenantSecrets, BiFunction<Network, Trust, Upstreams> connections) {
        Network network = settings.network();
        this.settings = settings;
        this.trust = new Trust(network.caFiles());
        this.upstreams = connections.apply(network, trust);
        this.rights = Rights.ofOperator(settings, upstreams.routed()).limitedTo(settings.capabilities());
        this.secrets = new Secrets(network.secrets(), tenantSecrets, upstreams.routed());
        this.defaultBridges = Bridges.of(network.integrations(), upstreams);
        ownBridges.put(GuestLayout.MESSAGING_PORT, new BuiltInBridge());
        network.offers().forEach(offer -> Bridges.of(List.of(offer), upstreams));
        HostPattern.parse(settings.buildHosts());
        if (network.mode() != Network.Mode.ISOLATED) {
            LOG.warn("{}", bypassWarning().orElseThrow());
        }
    }

    /** Returns the operator's rights. */
    public Rights rights() {
        return rights;
    }

    /** Creates a sandbox's account. Null integrations mean the server's. The log receives each decision. */
    public GatewayAccount account(
            String sandboxId,
            String familyId,
            Rights own,
            @Nullable List<Integration> integrations,
            Consumer<EventDetails.GatewayDecision> log) {
        return new GatewayAccount(
                sandboxId,
                familyId,
                own,
                integrations == null ? defaultBridges : Bridges.of(integrations, upstreams),
                log,
                network().bytesASecond());
    }

    /** Registers the service. Running machines get it with their next connection. */
    public void serveInside(InnerService service) {
        ownBridges.put(InnerBridge.PORT, new InnerBridge(service));
    }

    public Optional<String> bypassWarning() {
        return Optional.of("The network mode " + network().mode().name().toLowerCase(Locale.ROOT)
                        + " bypasses the gateway: no host is refused or logged, and secrets and bridges do not work.")
                .filter(warning -> network().mode() != Network.Mode.ISOLATED);
    }

    /**
     * Sets a new machine's environment variables, which the sandbox's own override, and serves the machine's
     * connections until it ends.
     *
     * @param owner the owner of the stored secrets that the machine gets, or null for none
     * @param traits further settings for the agent about its new owner
     * @param awaitSettled returns when no snapshot of the machine is being taken
     */
    public void connect(
            Agent agent,
            GatewayAccount account,
            @Nullable Owner owner,
            Map<String, String> own,
            JsonObject traits,
            Runnable awaitSettled)
            throws InterruptedException {
        boolean isolated = network().mode() == Network.Mode.ISOLATED;
        Map<String, String> environment = new TreeMap<>();
        JsonObject request = Agent.request("set_environment").putAll(traits);
        if (isolated) {
            environment.putAll(secrets.handOut(account, owner));
            account.trustsAuthority = !environment.isEmpty() || account.rights().hasRules();
            String authorities =
                    trust.extraAsPem() + (account.trustsAuthority ? authority().asPem() : "");
            if (!authorities.isEmpty()) {
                environment.putAll(GuestLayout.bundleEnvironment());
                request.put("bundle", GuestLayout.CA_BUNDLE).put("authorities", authorities);
            }
            bridgesOf(account).values().stream()
                    .filter(bridge -> missingFor(bridge, account).isEmpty())
                    .forEach(bridge -> environment.putAll(bridge.environment()));
        }
        environment.putAll(own);
        environment.computeIfPresent("PYTHONPATH", (name, path) -> GuestLayout.withLibrary(path));
        if (!environment.isEmpty() || !traits.names().isEmpty()) {
            agent.call(request.put("env", environment));
        }
        if (isolated) {
            new Link(this, agent, account, awaitSettled).start();
        }
    }

    /** Serves a connection. The description comes from the untrusted guest, so it is a request and grants nothing. */
    void serve(JsonObject description, Duplex client, GatewayAccount account) throws IOException, InterruptedException {
        Egress egress = new Egress(this, account);
        int port = description.integer("port").orElse(0L).intValue();
        Bridge bridge = bridgesOf(account).get(port);
        if (description.has("lookup")) {
            String name = description.text("lookup");
            Optional<FamilyNetwork.Member> member = family.find(account, name);
            client.output()
                    .write(Json.bytes(
                            member.isPresent()
                                    ? family.lookUp(account, member.get(), name, description.list("own_ports"))
                                    : Map.of("ports", egress.portsOf(name))));
        } else if (description.has("host")) {
            egress.serveDirect(client, Destination.of(description.text("host"), port));
        } else if (bridge == null) {
            egress.serveProxy(client);
        } else if (missingFor(bridge, account).isEmpty()) {
            bridge.serve(client, account);
        } else {
            account.refused(
                    bridge.capability(),
                    "",
                    "This sandbox was not given the capability "
                            + missingFor(bridge, account).orElseThrow() + ".");
        }
    }

    private static Optional<String> missingFor(Bridge bridge, GatewayAccount account) {
        return bridge.requiredCapabilities().stream()
                .filter(capability -> !account.rights().holds(capability))
                .findFirst();
    }

    private Map<Integer, Bridge> bridgesOf(GatewayAccount account) {
        Map<Integer, Bridge> all = new TreeMap<>(ownBridges);
        all.putAll(account.bridges());
        return all;
    }

    /** Returns the ports on which the gateway listens inside a sandbox. */
    public List<Integer> ports(GatewayAccount account) {
        return Stream.concat(Stream.of(GuestLayout.PROXY_PORT), bridgesOf(account).keySet().stream())
                .toList();
    }

    String allowCommand(String pattern) {
        boolean isUsual = settings.stateDir().equals(Settings.defaults().stateDir());
        return "agentic-sandbox allow " + pattern + (isUsual ? "" : " --state-dir '" + settings.stateDir() + "'");
    }

    Network network() {
        return settings.network();
    }

    public Upstreams upstreams() {
        return upstreams;
    }

    public FamilyNetwork family() {
        return family;
    }

    Secrets secrets() {
        return secrets;
    }

    synchronized Authority authority() {
        if (authority == null) {
            authority = new Authority();
        }
        return authority;
    }
}
