package io.agenticsandbox;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** What sandboxes may reach. By default, nothing. Immutable. */
public final class Network implements Cloneable {
    /** How a sandbox is connected. */
    public enum Mode {
        /** All traffic goes through the gateway. */
        ISOLATED,
        /** Uses Docker's bridge network, bypassing the gateway and all its rules. */
        BRIDGE,
        /** Uses the host's network, bypassing the gateway and all its rules. */
        HOST
    }

    /** Sandboxes see a placeholder in the variable. The gateway replaces it with the value in requests to the host. */
    public record Secret(String variable, String host, SecretValue value) {
        public static Secret of(String variable, String host, SecretValue value) {
            return new Secret(variable, host, value);
        }
    }

    private Mode mode = Mode.ISOLATED;
    private List<String> allowedHosts = List.of();
    private boolean allowInternet;
    private Map<String, String> routes = Map.of();
    private List<Secret> secrets = List.of();
    private List<Integration> integrations = List.of();
    private List<Path> caFiles = List.of();
    private Map<String, String> proxyVariables = Map.of();
    private long bytesASecond = 1L << 30;
    private int maxConnections = 128;
    private List<Integer> ingressPorts = List.of();
    private String ingressAddress = "127.0.0.1";
    private String ingressHost = "127.0.0.1";
    private List<Integration> offers = List.of();

    private Network() {}

    public static Network defaults() {
        return new Network();
    }

    public Network withMode(Mode value) {
        return with(copy -> copy.mode = value);
    }

    public Mode mode() {
        return mode;
    }

    /** The hosts that sandboxes may reach, such as pypi.org, *.example.com, db.test:5432 or {@code @python}. */
    public Network withAllowedHosts(List<String> value) {
        return with(copy -> copy.allowedHosts = List.copyOf(value));
    }

    public List<String> allowedHosts() {
        return allowedHosts;
    }

    /** Allows every public address, on every port. */
    public Network withAllowInternet(boolean value) {
        return with(copy -> copy.allowInternet = value);
    }

    public boolean allowInternet() {
        return allowInternet;
    }

    /** Maps each NAME:PORT to its real HOST:PORT, which may be a private address. */
    public Network withRoutes(Map<String, String> value) {
        return with(copy -> copy.routes = Map.copyOf(value));
    }

    public Map<String, String> routes() {
        return routes;
    }

    public Network withSecrets(List<Secret> value) {
        return with(copy -> copy.secrets = List.copyOf(value));
    }

    public List<Secret> secrets() {
        return secrets;
    }

    public Network withIntegrations(List<Integration> value) {
        return with(copy -> copy.integrations = List.copyOf(value));
    }

    public List<Integration> integrations() {
        return integrations;
    }

    /** PEM files of extra certificate authorities for the gateway and sandboxes to trust. */
    public Network withCaFiles(List<Path> value) {
        return with(copy -> copy.caFiles = List.copyOf(value));
    }

    public List<Path> caFiles() {
        return caFiles;
    }

    /** The server's proxy settings, keyed by http_proxy, https_proxy and no_proxy. */
    public Network withProxyVariables(Map<String, String> value) {
        return with(copy -> copy.proxyVariables = Map.copyOf(value));
    }

    public Map<String, String> proxyVariables() {
        return proxyVariables;
    }

    /** Limits each sandbox's bandwidth, counting both directions together. */
    public Network withBytesASecond(long value) {
        return with(copy -> copy.bytesASecond = value);
    }

    public long bytesASecond() {
        return bytesASecond;
    }

    /** Limits each sandbox's open connections. Further connections wait. */
    public Network withMaxConnections(int value) {
        return with(copy -> copy.maxConnections = value);
    }

    public int maxConnections() {
        return maxConnections;
    }

    /** Ports that are exposed in every top-level sandbox. */
    public Network withIngressPorts(List<Integer> value) {
        return with(copy -> copy.ingressPorts = List.copyOf(value));
    }

    public List<Integer> ingressPorts() {
        return ingressPorts;
    }

    /** The address on which exposed ports listen. */
    public Network withIngressAddress(String value) {
        return with(copy -> copy.ingressAddress = value);
    }

    public String ingressAddress() {
        return ingressAddress;
    }

    /** The host name in the URLs of exposed ports. */
    public Network withIngressHost(String value) {
        return with(copy -> copy.ingressHost = value);
    }

    public String ingressHost() {
        return ingressHost;
    }

    /** Integrations that a sandbox has only if its creator selects them. */
    public Network withOffers(List<Integration> value) {
        return with(copy -> copy.offers = List.copyOf(value));
    }

    public List<Integration> offers() {
        return offers;
    }

    private Network with(Consumer<Network> change) {
        return Copies.changed(super::clone, change);
    }
}
