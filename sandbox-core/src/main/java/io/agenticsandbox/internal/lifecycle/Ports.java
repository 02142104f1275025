package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.gateway.Ingress;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A sandbox's exposed ports. They last as long as it does, and a request wakes it. */
public final class Ports {
    private static final int MAX_COUNT = 16;

    private final Environment env;
    private final GatewayAccount account;
    private final Rights rights;
    private final Map<Integer, Ingress> exposed = new TreeMap<>();
    private boolean closed;

    Ports(Environment env, GatewayAccount account, Rights rights) {
        this.env = env;
        this.account = account;
        this.rights = rights;
    }

    void check(Collection<Integer> ports) {
        List<Integer> taken = env.gateway().ports(account);
        for (int port : ports) {
            rights.require(Rights.EXPOSE_PORTS);
            if (port < 1 || port > 65_535 || taken.contains(port) || ports.size() > MAX_COUNT) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "There may be " + MAX_COUNT + " ports, each from 1 to 65535 and none of the gateway's own: "
                                + taken + ".");
            }
        }
    }

    synchronized URI expose(int port, Ingress.SandboxAccess access) {
        check(List.of(port));
        if (!exposed.containsKey(port)) {
            if (closed || exposed.size() == MAX_COUNT) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A sandbox may expose " + MAX_COUNT + " ports. Use one of those.");
            }
            try {
                exposed.put(port, new Ingress(env.settings().network(), port, account, access).start());
            } catch (IOException e) {
                throw new SandboxException(
                        INTERNAL, "The server cannot listen for it (" + e.getMessage() + "). Try again.", e);
            }
        }
        return requireNonNull(exposed.get(port)).url();
    }

    synchronized Map<Integer, URI> urls() {
        Map<Integer, URI> urls = new TreeMap<>();
        exposed.forEach((port, ingress) -> urls.put(port, ingress.url()));
        return urls;
    }

    /** False if it was not exposed. Exposing it again gives a new URL. */
    public synchronized boolean withdraw(int port) {
        Optional<Ingress> open = Optional.ofNullable(exposed.remove(port));
        open.ifPresent(Duplex::closeQuietly);
        return open.isPresent();
    }

    synchronized void close() {
        closed = true;
        exposed.values().forEach(Duplex::closeQuietly);
    }
}
