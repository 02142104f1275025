package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.gateway.Ingress;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import java.net.URI;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A sandbox's exposed ports. They are stored with it, so their URLs outlast a restart. A request wakes the sandbox. */
public final class Ports {
    private static final Logger LOG = LoggerFactory.getLogger(Ports.class);
    private static final int MAX_COUNT = 16;

    private final Environment env;
    private final SandboxController sandbox;
    /** Changed only under the sandbox's commit lock. */
    private final Map<Integer, Ingress> listeners = new java.util.concurrent.ConcurrentSkipListMap<>();

    private boolean closed;

    Ports(Environment env, SandboxController sandbox) {
        this.env = env;
        this.sandbox = sandbox;
    }

    void check(Collection<Integer> ports) {
        List<Integer> taken = env.gateway().ports(sandbox.account());
        for (int port : ports) {
            sandbox.rights().require(Rights.EXPOSE_PORTS);
            if (port < 1 || port > 65_535 || taken.contains(port) || ports.size() > MAX_COUNT) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "There may be " + MAX_COUNT + " ports, each from 1 to 65535 and none of the gateway's own: "
                                + taken + ".");
            }
        }
    }

    URI expose(int port, Ingress.SandboxAccess access) {
        check(List.of(port));
        return sandbox.locked(() -> {
            if (!listeners.containsKey(port)) {
                add(port, access);
            }
            return requireNonNull(listeners.get(port)).url();
        });
    }

    /** Listens again for the ports that an earlier server exposed. */
    void reopen(Ingress.SandboxAccess access) {
        sandbox.runLocked(() -> {
            for (SandboxStatus.ExposedPort stored : sandbox.status().ports()) {
                try {
                    if (!closed && sandbox.rights().holds(Rights.EXPOSE_PORTS)) {
                        listeners.put(
                                stored.port(),
                                listen(stored.port(), stored.hostPort(), stored.key(), access)
                                        .start());
                    }
                } catch (SandboxException e) {
                    LOG.warn("Port {} of {} has lost its URL. {}", stored.port(), sandbox.id(), e.getMessage());
                    sandbox.pendingNotices.add(
                            "The URL of port " + stored.port() + " no longer works, because the host's port "
                                    + stored.hostPort() + " is taken. Expose it again for a new URL.");
                }
            }
        });
    }

    Map<Integer, URI> urls() {
        Map<Integer, URI> urls = new TreeMap<>();
        listeners.forEach((port, ingress) -> urls.put(port, ingress.url()));
        return urls;
    }

    /** Closes a port, and returns false if it was not exposed. Exposing the port again gives a new URL. */
    public boolean withdraw(int port) {
        return sandbox.locked(() -> {
            boolean wasExposed =
                    storedExcept(port).count() < sandbox.status().ports().size();
            sandbox.apply(new LifecycleEvent.PortsChanged(storedExcept(port).toList()));
            Optional.ofNullable(listeners.remove(port)).ifPresent(Duplex::closeQuietly);
            return wasExposed;
        });
    }

    /** Stops listening. The ports stay stored. */
    void close() {
        sandbox.runLocked(() -> {
            closed = true;
            listeners.values().forEach(Duplex::closeQuietly);
        });
    }

    private void add(int port, Ingress.SandboxAccess access) {
        if (closed || listeners.size() == MAX_COUNT) {
            throw new SandboxException(
                    QUOTA_EXCEEDED, "A sandbox may expose " + MAX_COUNT + " ports. Use one of those.");
        }
        String key = Ids.randomHex(16);
        Ingress ingress = listen(port, 0, key, access);
        try {
            sandbox.apply(new LifecycleEvent.PortsChanged(Stream.concat(
                            storedExcept(port),
                            Stream.of(new SandboxStatus.ExposedPort(
                                    port, ingress.url().getPort(), key)))
                    .toList()));
        } catch (RuntimeException e) {
            Duplex.closeQuietly(ingress);
            throw e;
        }
        listeners.put(port, ingress.start());
    }

    private Stream<SandboxStatus.ExposedPort> storedExcept(int port) {
        return sandbox.status().ports().stream().filter(stored -> stored.port() != port);
    }

    private Ingress listen(int port, int hostPort, String key, Ingress.SandboxAccess access) {
        try {
            return new Ingress(env.settings().network(), port, hostPort, key, sandbox.account(), access);
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL, "The server cannot listen for it (" + e.getMessage() + "). Try again.", e);
        }
    }
}
