package io.agenticsandbox.internal.policy;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.RootAccess;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.schema.Suggestions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One sandbox's hosts and capabilities. Each check also runs on all ancestors, so a mistake in narrowing cannot give a
 * sandbox more than its ancestors have. A sandbox inherits whatever it does not narrow, including hosts that the
 * operator allows later.
 */
public final class Rights {
    public static final String SPAWN_CHILDREN = "spawn_children";
    public static final String NETWORK_EXTERNAL = "network_external";
    public static final String NETWORK_INTERNAL = "network_internal";
    public static final String EXPOSE_PORTS = "expose_ports";
    public static final String MESSAGING = "messaging";
    public static final String WRITE_FILES = "write_files";

    public static final String BUILD_IMAGES = "build_images";
    public static final String ROOT = "root";
    /** Unlike other capabilities, this is granted only if the sandbox's own list or an ancestor's list names it. */
    public static final String FAMILY_NETWORK = "family_network";
    /** Followed by the name of one of the tenant's secrets, or by a star for all. */
    public static final String OWN_SECRET = "own_secret:";

    private static final List<String> GENERAL = List.of(
            SPAWN_CHILDREN, NETWORK_EXTERNAL, NETWORK_INTERNAL, EXPOSE_PORTS, MESSAGING, WRITE_FILES, FAMILY_NETWORK);

    /** One narrowing, as it is stored. A null list narrows nothing. */
    public record Level(
            @Nullable List<String> hosts,
            @Nullable List<String> capabilities,
            @Nullable List<String> writableFolders) {}

    private final @Nullable Rights above;
    private final Set<Destination> routed;
    private final Set<String> known;
    private final @Nullable List<HostPattern> hosts;
    private final @Nullable Set<String> capabilities;
    private @Nullable List<String> writableFolders;

    private Rights(
            @Nullable Rights above,
            Set<Destination> routed,
            Set<String> known,
            @Nullable List<HostPattern> hosts,
            @Nullable Set<String> capabilities) {
        this.above = above;
        this.routed = routed;
        this.known = known;
        this.hosts = hosts;
        this.capabilities = capabilities;
    }

    public static Rights ofOperator(Settings settings, Set<Destination> routed) {
        Network network = settings.network();
        List<HostPattern> hosts = new CopyOnWriteArrayList<>(HostPattern.parse(network.allowedHosts()));
        if (network.allowInternet()) {
            hosts.add(HostPattern.INTERNET);
        }
        Set<String> known = new TreeSet<>(GENERAL);
        network.secrets().forEach(secret -> known.add(toUse(secret.variable())));
        network.integrations()
                .forEach(integration -> known.add(integration.type().label()));
        network.offers().forEach(offer -> known.addAll(List.of(offer.type().label(), toSelect(offer))));
        if (settings.root() != RootAccess.DENY) {
            known.add(ROOT);
        }
        if (settings.allowBuild()) {
            known.add(BUILD_IMAGES);
        }
        return new Rights(null, routed, known, hosts, null);
    }

    /** The capability for credentials that the operator offers. */
    public static String toSelect(Integration offer) {
        return "credentials:" + offer.name();
    }

    /**
     * Returns the rights for a build: the allowed hosts plus these, and nothing else, so that no secret or bridge gets
     * into an image.
     */
    public Rights forBuild(List<String> moreHosts) {
        List<String> own = holds(NETWORK_EXTERNAL) ? hosts() : List.of();
        List<HostPattern> patterns = Stream.concat(
                        HostPattern.parse(own).stream()
                                .filter(pattern -> covers(pattern)
                                        && routed.stream()
                                                .allMatch(route -> !pattern.matches(route, routed) || reaches(route))),
                        HostPattern.parse(moreHosts).stream())
                .toList();
        return new Rights(null, routed, known, patterns, Set.of(NETWORK_EXTERNAL, NETWORK_INTERNAL));
    }

    /** Each narrowing below the operator, for storing. */
    public List<Level> levels() {
        if (above == null) {
            return List.of();
        }
        Level level = new Level(
                hosts == null ? null : hosts(),
                capabilities == null ? null : capabilities.stream().sorted().toList(),
                writableFolders);
        List<Level> levels = new ArrayList<>(above.levels());
        levels.remove(level);
        levels.add(level);
        return levels;
    }

    /**
     * Applies stored levels below these rights. No check is needed, since the chain grants only what every level has.
     */
    public Rights below(List<Level> levels) {
        Rights rights = this;
        for (Level level : levels) {
            rights = new Rights(
                    rights,
                    routed,
                    known,
                    level.hosts() == null ? null : HostPattern.parse(level.hosts()),
                    level.capabilities() == null ? null : Set.copyOf(level.capabilities()));
            rights.writableFolders = level.writableFolders();
        }
        return rights;
    }

    /** The capability for a secret. */
    public static String toUse(String variable) {
        return "secret:" + variable;
    }

    /** Adds to the operator's list. */
    public void allow(List<HostPattern> more) {
        requireNonNull(operator().hosts).addAll(more);
    }

    public Rights operator() {
        return above == null ? this : above.operator();
    }

    /** The operator's rights, with only these capabilities if there is a list. */
    public Rights limitedTo(Optional<List<String>> wanted) {
        return new Rights(null, routed, known, hosts, narrowedTo(Optional.empty(), wanted).capabilities);
    }

    /**
     * Derives narrower rights. Asking for more than these rights allow is denied, with an error that names the excess.
     */
    public Rights narrowedTo(Optional<List<String>> wantedHosts, Optional<List<String>> wantedCapabilities) {
        Optional<List<HostPattern>> patterns = wantedHosts.map(HostPattern::parse);
        for (HostPattern pattern : patterns.orElse(List.of())) {
            if (!covers(pattern)) {
                throw new SandboxException(
                        DENIED,
                        "allowed_hosts has " + pattern + ", which "
                                + (operator().covers(pattern)
                                        ? "the parent may not reach. Leave it out."
                                        : "the operator has not allowed. Leave it out, or ask for "
                                                + (pattern.equals(HostPattern.INTERNET)
                                                        ? "--allow-internet."
                                                        : "--allow-host " + pattern + ".")));
            }
        }
        for (String capability : wantedCapabilities.orElse(List.of())) {
            if (!isKnown(capability)) {
                boolean isOperators =
                        capability.matches("secret:.*|credentials:.*|git|s3|nats|" + BUILD_IMAGES + "|" + ROOT);
                throw new SandboxException(
                        isOperators ? DENIED : INVALID_ARGUMENT,
                        "This server has no capability " + quote(capability) + "."
                                + (isOperators
                                        ? " The operator would have to "
                                                + (capability.equals(ROOT) ? "pass --root allow." : "set it up.")
                                        : Suggestions.didYouMean(capability, known))
                                + " It has " + String.join(", ", known) + ".");
            }
            if (!permits(capability)) {
                throw new SandboxException(
                        DENIED,
                        "capabilities has " + capability + ", which its parent, profile or spec lacks. Leave it out.");
            }
        }
        return patterns.isEmpty() && wantedCapabilities.isEmpty()
                ? this
                : new Rights(
                        this,
                        routed,
                        known,
                        patterns.orElse(null),
                        wantedCapabilities.map(Set::copyOf).orElse(null));
    }

    /**
     * Derives rights in which /workspace is read-only outside these folders. Asking for a folder that is not already
     * writable is denied.
     */
    public Rights withWritableFolders(Optional<List<String>> wanted) {
        if (wanted.isEmpty()) {
            return this;
        }
        List<String> folders = wanted.get().stream()
                .map(Rights::inWorkspace)
                .distinct()
                .sorted()
                .toList();
        for (String folder : folders) {
            if (!mayWrite(folder)) {
                throw new SandboxException(
                        DENIED,
                        "writableFolders has " + quote(folder)
                                + ", which its parent, profile or spec cannot write. Leave it out.");
            }
        }
        Rights narrowed = new Rights(this, routed, known, null, null);
        narrowed.writableFolders = folders;
        return narrowed;
    }

    /** Returns the writable folders, relative to /workspace, or empty if all of /workspace is writable. */
    public Optional<List<String>> writableFolders() {
        Optional<List<String>> own = Optional.ofNullable(writableFolders);
        return above == null
                ? own
                : own.map(folders -> folders.stream().filter(above::mayWrite).toList())
                        .or(above::writableFolders);
    }

    /** The path is relative to /workspace. */
    public boolean mayWrite(String path) {
        return writableFolders()
                .map(folders -> folders.stream().anyMatch(folder -> (path + "/").startsWith(folder + "/")))
                .orElse(true);
    }

    private static String inWorkspace(String given) {
        String folder =
                given.replaceFirst("^(" + GuestLayout.WORKSPACE + "|\\.)/", "").replaceFirst("/+$", "");
        if (folder.contains("\0") || Stream.of(folder.split("/", -1)).anyMatch(part -> part.matches("\\.{0,2}"))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "writableFolders takes folders below /workspace, such as reports, not " + quote(given) + ".");
        }
        return folder;
    }

    public boolean holds(String capability) {
        return permits(capability) && (!capability.equals(FAMILY_NETWORK) || names(capability));
    }

    private boolean permits(String capability) {
        boolean isListed = capabilities == null
                || capabilities.contains(capability)
                || (capability.startsWith(OWN_SECRET) && capabilities.contains(OWN_SECRET + "*"));
        return isListed && (above == null ? isKnown(capability) : above.permits(capability));
    }

    private boolean names(String capability) {
        return (capabilities != null && capabilities.contains(capability))
                || (above != null && above.names(capability));
    }

    private boolean isKnown(String capability) {
        return known.contains(capability) || capability.startsWith(OWN_SECRET);
    }

    public void require(String capability) {
        if (!holds(capability)) {
            throw new SandboxException(
                    DENIED, "This sandbox was not given the capability " + capability + ". Use one that has it.");
        }
    }

    /** Routed destinations are internal, and all others external. */
    public boolean reaches(Destination destination) {
        return holds(routed.contains(destination) ? NETWORK_INTERNAL : NETWORK_EXTERNAL)
                && lists(destination, rule -> true);
    }

    /** Whether these rights allow this HTTP request to the destination. */
    public boolean reaches(Destination destination, String method, String target) {
        return reaches(destination) && lists(destination, rule -> rule.permits(method, target));
    }

    /** Whether a rule limits the HTTP requests to an allowed destination. */
    public boolean hasRuleFor(Destination destination) {
        return !lists(destination, RequestRule::allowsAll);
    }

    public boolean hasRules() {
        return (hosts != null && hosts.stream().anyMatch(HostPattern::hasRule)) || (above != null && above.hasRules());
    }

    /**
     * Returns a host's allowed ports among 80, 443 and those in a route or pattern, for programs that ignore proxies.
     */
    public Set<Integer> portsOf(String host) {
        Set<Integer> ports = new TreeSet<>(List.of(80, 443));
        routed.forEach(destination -> ports.add(destination.port()));
        for (Rights level = this; level != null; level = level.above) {
            requireNonNullElse(level.hosts, List.<HostPattern>of())
                    .forEach(pattern -> ports.addAll(pattern.likelyPorts()));
        }
        ports.removeIf(port -> !reaches(new Destination(host, port)));
        return ports;
    }

    /** Whether the capability is among {@link #capabilities}. */
    public boolean offers(String capability) {
        return known.contains(capability) && holds(capability);
    }

    public List<String> capabilities() {
        return known.stream().filter(this::holds).toList();
    }

    /** Returns the host list of the nearest level that has one. That list is a subset of all the lists above it. */
    public List<String> hosts() {
        return hosts == null
                ? requireNonNull(above).hosts()
                : hosts.stream().map(HostPattern::toString).toList();
    }

    private boolean lists(Destination destination, Predicate<RequestRule> fits) {
        return (hosts == null
                        || hosts.stream()
                                .anyMatch(pattern -> pattern.matches(destination, routed) && fits.test(pattern.rule())))
                && (above == null || above.lists(destination, fits));
    }

    private boolean covers(HostPattern wanted) {
        return (hosts == null || hosts.stream().anyMatch(pattern -> pattern.covers(wanted, routed)))
                && (above == null || above.covers(wanted));
    }
}
