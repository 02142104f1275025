package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Connects sandboxes of one family to each other's ports, by the name NAME.internal. Both need the capability
 * family_network.
 */
public final class FamilyNetwork {
    private static final String DOMAIN = ".internal";
    private static final String KIND = "family";
    private static final int MAX_PORTS = 64;

    /** A sandbox of the family. */
    public record Member(GatewayAccount account, Ingress.SandboxAccess access) {}

    /** Finds a family's member by its id, or by its name in any letter case. */
    public interface Directory {
        Optional<Member> find(String sandboxId, String name);
    }

    interface Use<T> {
        void accept(T value) throws IOException, InterruptedException;
    }

    private volatile Directory directory = (sandbox, name) -> Optional.empty();

    public void useDirectory(Directory value) {
        directory = value;
    }

    static boolean isInternal(String host) {
        return host.endsWith(DOMAIN);
    }

    /** Returns the family member with this host name, or empty if the name is to be treated as an ordinary host. */
    Optional<Member> find(GatewayAccount from, String host) {
        if (!isInternal(host) || !from.rights().holds(Rights.FAMILY_NETWORK)) {
            return Optional.empty();
        }
        return directory
                .find(from.sandboxId(), host.substring(0, host.length() - DOMAIN.length()))
                .filter(member -> member.account().rights().holds(Rights.FAMILY_NETWORK));
    }

    /**
     * Answers a DNS query with the ports that the member serves. The querying sandbox's agent then listens on them.
     *
     * @param ownPorts ports that the querying sandbox has bound on all addresses, so that its agent cannot bind them
     */
    JsonObject lookUp(GatewayAccount from, Member member, String host, List<?> ownPorts)
            throws IOException, InterruptedException {
        if (member.account().equals(from)) {
            return new JsonObject().put("is_own_name", true);
        }
        List<Integer> ports = new ArrayList<>();
        try {
            member.access()
                    .visit(agent -> agent.call(Agent.request("list_served_ports")).list("ports").stream()
                            .filter(Integer.class::isInstance)
                            .limit(MAX_PORTS)
                            .forEach(port -> ports.add((Integer) port)));
        } catch (SandboxException e) {
            from.tell(host + " cannot be reached: " + e.getMessage());
            return new JsonObject();
        }
        if (ports.isEmpty()) {
            from.tell(host + " serves no port. A server there must listen on 0.0.0.0, because 127.0.0.1 is private.");
        }
        ports.stream()
                .filter(ownPorts::contains)
                .findFirst()
                .ifPresent(
                        port -> from.tell(
                                host + " has no address here, because this sandbox also listens on 0.0.0.0:" + port
                                        + ". Bind this sandbox's server to its own NAME.internal, or use another port. HTTP through the proxy still works."));
        return new JsonObject().put("ports", ports);
    }

    /** Keeps the member awake while the connection is in use. */
    void connect(GatewayAccount from, Member member, Destination destination, Use<String> refuse, Use<Duplex> use)
            throws IOException, InterruptedException {
        try {
            member.access().visit(agent -> {
                try (GuestStream server = GuestStream.dial(
                        agent,
                        Agent.request("dial").put("port", destination.port()).put("from_family", true),
                        member.account())) {
                    from.allowed(KIND, destination.toString());
                    use.accept(server);
                }
            });
        } catch (SandboxException e) {
            String reason =
                    destination + " cannot be reached: " + e.getMessage() + " A server on 127.0.0.1 is private.";
            from.tell(reason);
            refuse.accept(reason);
        }
    }
}
