package io.agenticsandbox.internal.policy;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.schema.Suggestions;
import java.net.ProtocolException;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A pattern for allowed hosts: a name, or *. and a suffix. Without a port, it matches 80, 443 and the ports that the
 * operator has routed for that name. The rule may limit HTTP requests to the hosts.
 */
public record HostPattern(String host, int port, RequestRule rule) {
    private static final int DEFAULT_PORTS = 0;
    private static final int ANY_PORT = -1;
    private static final String ANY_HOST = "*";

    public static final HostPattern INTERNET = new HostPattern(ANY_HOST, ANY_PORT, RequestRule.ANY);

    private static final Pattern FORM = Pattern.compile("(\\*\\.)?(\\[[^\\]]*]|[^:]*)(?::(\\*|\\d{1,5}))?");
    private static final Map<String, List<String>> PRESETS = Map.of(
            "@python",
            List.of("pypi.org", "files.pythonhosted.org"),
            "@node",
            List.of("registry.npmjs.org", "registry.yarnpkg.com", "nodejs.org"),
            "@github",
            List.of("github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"),
            "@debian",
            List.of("deb.debian.org", "security.debian.org"),
            "@ubuntu",
            List.of("archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"),
            "@go",
            List.of("proxy.golang.org", "sum.golang.org", "go.dev", "dl.google.com"),
            "@rust",
            List.of("crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org", "sh.rustup.rs"),
            "@java",
            List.of(
                    "repo.maven.apache.org",
                    "repo1.maven.org",
                    "plugins.gradle.org",
                    "plugins-artifacts.gradle.org",
                    "services.gradle.org"),
            "@dev",
            List.of("@python", "@node", "@github", "@debian"));

    /** Parses the patterns. A preset expands to several patterns. */
    public static List<HostPattern> parse(Collection<String> texts) {
        return texts.stream().flatMap(HostPattern::parseWithRule).toList();
    }

    private static Stream<HostPattern> parseWithRule(String text) {
        List<String> words = List.of(text.strip().split("\\s+", -1));
        // The slash in a URL or an address range starts no path rule, so these get the error for a bad host.
        int slash = words.getLast().matches(".*://.*|[\\d.]+/\\d+|.*:.*:.*/\\d+")
                ? -1
                : words.getLast().indexOf('/');
        String host = (slash < 0 ? words.getLast() : words.getLast().substring(0, slash)).toLowerCase(Locale.ROOT);
        List<HostPattern> hosts = PRESETS.containsKey(host) ? parse(PRESETS.get(host)) : List.of(parseOne(host));
        RequestRule rule = RequestRule.parse(
                words.subList(0, words.size() - 1),
                slash < 0 ? "" : words.getLast().substring(slash));
        return hosts.stream().map(one -> new HostPattern(one.host, one.port, rule));
    }

    private static HostPattern parseOne(String text) {
        if (text.equals(INTERNET.toString())) {
            return INTERNET;
        }
        Matcher parts = FORM.matcher(text);
        try {
            if (parts.matches()) {
                boolean hasPort = parts.group(3) != null && !parts.group(3).equals("*");
                Destination named = Destination.of(parts.group(2), hasPort ? Integer.parseInt(parts.group(3)) : 1);
                boolean isWildcard = parts.group(1) != null;
                if (!isWildcard || !named.isAddress()) {
                    return new HostPattern(
                            (isWildcard ? "*." : "") + named.host(),
                            hasPort ? named.port() : parts.group(3) == null ? DEFAULT_PORTS : ANY_PORT,
                            RequestRule.ANY);
                }
            }
        } catch (ProtocolException malformed) {
            // Every parse error gets the same message.
        }
        throw new SandboxException(
                INVALID_ARGUMENT,
                quote(text) + " is no host pattern."
                        + (text.startsWith("@") ? Suggestions.didYouMean(text, PRESETS.keySet()) : "")
                        + " Write pypi.org, *.example.com, db.test:5432, or one of "
                        + String.join(", ", new TreeSet<>(PRESETS.keySet())) + ".");
    }

    public boolean hasRule() {
        return !rule.allowsAll();
    }

    public boolean matches(Destination destination, Set<Destination> routed) {
        boolean isUsual = destination.port() == 80 || destination.port() == 443 || routed.contains(destination);
        // The pattern for every public address does not include routes to private addresses.
        return !(host.equals(ANY_HOST) && routed.contains(destination))
                && coversHost(destination.host())
                && (port == ANY_PORT || port == destination.port() || (port == DEFAULT_PORTS && isUsual));
    }

    /**
     * Returns the ports other than 80 and 443. The agent cannot listen on every port, so "any port" means the ports of
     * SSH and common databases.
     */
    List<Integer> likelyPorts() {
        return port > 0
                ? List.of(port)
                : port == ANY_PORT && !host.equals(ANY_HOST) ? List.of(22, 1433, 3306, 5432, 6379, 27_017) : List.of();
    }

    /** Whether this pattern matches everything that the other matches. */
    boolean covers(HostPattern other, Set<Destination> routed) {
        if (!rule.covers(other.rule)) {
            return false;
        }

        if (other.port > 0 && !other.host.startsWith("*")) {
            return matches(new Destination(other.host, other.port), routed);
        }
        return coversHost(other.host)
                && (port == ANY_PORT
                        || port == other.port
                        || (port == DEFAULT_PORTS && (other.port == 80 || other.port == 443)));
    }

    @Override
    public String toString() {
        return rule.around((host.contains(":") ? "[" + host + "]" : host)
                + (port == DEFAULT_PORTS ? "" : port == ANY_PORT ? ":*" : ":" + port));
    }

    private boolean coversHost(String other) {
        return host.equals(ANY_HOST)
                || host.equals(other)
                || (host.startsWith("*.") && other.endsWith(host.substring(1)));
    }
}
