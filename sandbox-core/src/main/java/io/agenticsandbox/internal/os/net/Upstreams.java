package io.agenticsandbox.internal.os.net;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** Makes every connection that leaves the host for a sandbox. */
public final class Upstreams {
    private static final int CONNECT_MILLIS = 10_000;
    private static final int MAX_ADDRESSES = 4;

    // The system's resolver blocks natively, which would pin a virtual thread's carrier.
    private static final ExecutorService LOOKUPS = Executors.newCachedThreadPool(Threads.platform("resolver"));

    /** Names to addresses. */
    public interface Resolver {
        List<InetAddress> resolve(String host) throws IOException;
    }

    /** Opens a TCP connection. */
    public interface Dialer {
        Duplex dial(InetSocketAddress address) throws IOException;
    }

    /** A name led only to addresses that are not public. */
    public static final class PrivateAddressException extends IOException {
        private static final long serialVersionUID = 1;

        PrivateAddressException(Destination destination) {
            super(destination.host() + " is not a public address");
        }
    }

    private final Map<Destination, Destination> routes = new HashMap<>();
    private final Map<String, String> proxyVariables;
    private final Trust trust;
    private final Resolver resolver;
    private final Dialer dialer;

    public Upstreams(Network network, Trust trust) {
        this(network, trust, Upstreams::lookUp, Upstreams::connect);
    }

    public Upstreams(Network network, Trust trust, Resolver resolver, Dialer dialer) {
        this.proxyVariables = network.proxyVariables();
        this.trust = trust;
        this.resolver = resolver;
        this.dialer = dialer;
        network.routes().forEach((name, target) -> {
            try {
                routes.put(Destination.parse(name, 0), Destination.parse(target, 0));
            } catch (ProtocolException e) {
                throw new SandboxException(
                        INVALID_ARGUMENT, "--route takes NAME:PORT=HOST:PORT, and " + e.getMessage() + ".", e);
            }
        });
    }

    /** The destinations that the operator has routed. */
    public Set<Destination> routed() {
        return routes.keySet();
    }

    /** Where the operator's route leads, or the destination itself. */
    public Destination routeOf(Destination destination) {
        return routes.getOrDefault(destination, destination);
    }

    /**
     * Connects to a destination that a sandbox chose. Dials only an operator's route or the exact address that was
     * checked. A plain HTTP request is rewritten if it has to go through the server's proxy.
     */
    public Duplex openGuarded(Destination destination, @Nullable HttpHead plainRequest) throws IOException {
        return open(destination, true, plainRequest);
    }

    /** Connects to a destination that the operator chose, which may be private. */
    public Duplex openTrusted(Destination destination) throws IOException {
        return open(destination, false, null);
    }

    /** Connects to an http or https URL that the operator chose. For https, verifies TLS. */
    public Duplex openTrusted(URI endpoint) throws IOException {
        boolean isSecure = endpoint.getScheme().equals("https");
        Destination destination =
                Destination.of(endpoint.getHost(), endpoint.getPort() > 0 ? endpoint.getPort() : isSecure ? 443 : 80);
        return isSecure ? secure(openTrusted(destination), destination) : openTrusted(destination);
    }

    /**
     * Loads the certificate authorities early: the first load is slow, and a server may allow a short handshake only.
     */
    public void prepareTls() throws IOException {
        trust.sockets();
    }

    /** Starts TLS, and verifies the certificate and its name. A failure closes the stream. */
    public Duplex secure(Duplex plain, Destination destination) throws IOException {
        Thread deadline = closeLater(plain);
        try {
            SSLSocket tls = (SSLSocket) trust.sockets()
                    .createSocket(SocketDuplex.asSocket(plain), destination.host(), destination.port(), true);
            SSLParameters parameters = tls.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            if (!destination.isAddress() && !destination.host().contains("_")) {
                parameters.setServerNames(List.of(new SNIHostName(destination.host())));
            }
            tls.setSSLParameters(parameters);
            tls.startHandshake();
            return SocketDuplex.layered(tls, plain);
        } catch (IOException e) {
            plain.close();
            throw new IOException("TLS to " + destination.host() + " failed: " + e.getMessage(), e);
        } finally {
            deadline.interrupt();
        }
    }

    /** Closes a stream unless the thread is interrupted first. */
    public static Thread closeLater(Closeable stream) {
        return Thread.startVirtualThread(() -> {
            try {
                Thread.sleep(3L * CONNECT_MILLIS);
                Duplex.closeQuietly(stream);
            } catch (InterruptedException inTime) {
                // It stays open.
            }
        });
    }

    private Duplex open(Destination destination, boolean guarded, @Nullable HttpHead plainRequest) throws IOException {
        if (routes.containsKey(destination)) {
            return dialAny(
                    resolver.resolve(routeOf(destination).host()),
                    routeOf(destination).port());
        }
        Optional<UpstreamProxy> proxy = UpstreamProxy.toward(destination, plainRequest != null, proxyVariables);
        List<InetAddress> found;
        try {
            found = resolver.resolve(destination.host());
        } catch (UnknownHostException e) {
            // Behind a proxy, often only the proxy can resolve outside names.
            if (proxy.isEmpty()
                    || !destination.host().contains(".")
                    || destination.host().matches(".*\\.(localhost|local|internal)")) {
                throw new UnknownHostException(destination.host() + " has no address");
            }
            return through(proxy.get(), destination, plainRequest);
        }
        List<InetAddress> open = new ArrayList<>();
        for (InetAddress address : found) {
            if (Addresses.isPublic(address)) {
                open.add(address);
            }
        }
        if (guarded && (open.isEmpty() || (proxy.isPresent() && open.size() < found.size()))) {
            throw new PrivateAddressException(destination);
        }
        return proxy.isPresent() && !open.isEmpty()
                ? through(proxy.get(), destination, plainRequest)
                : dialAny(guarded ? open : found, destination.port());
    }

    private Duplex through(UpstreamProxy proxy, Destination destination, @Nullable HttpHead plainRequest)
            throws IOException {
        Duplex stream = dialAny(
                resolver.resolve(proxy.address().host()), proxy.address().port());
        if (plainRequest != null) {
            proxy.readdress(plainRequest, destination);
            return stream;
        }
        Thread deadline = closeLater(stream);
        try {
            proxy.tunnel(stream, destination);
            return stream;
        } catch (IOException e) {
            stream.close();
            throw e;
        } finally {
            deadline.interrupt();
        }
    }

    private Duplex dialAny(List<InetAddress> addresses, int port) throws IOException {
        IOException failure = new UnknownHostException("the name has no address");
        for (InetAddress address : addresses.subList(0, Math.min(addresses.size(), MAX_ADDRESSES))) {
            try {
                return dialer.dial(new InetSocketAddress(address, port));
            } catch (IOException e) {
                failure = e;
            }
        }
        throw failure;
    }

    private static List<InetAddress> lookUp(String host) throws IOException {
        try {
            return List.of(Threads.awaitUninterruptibly(LOOKUPS.submit(() -> InetAddress.getAllByName(host))));
        } catch (ExecutionException e) {
            throw new UnknownHostException(host + " has no address");
        }
    }

    private static Duplex connect(InetSocketAddress address) throws IOException {
        Socket socket = new Socket(java.net.Proxy.NO_PROXY);
        try {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.connect(address, CONNECT_MILLIS);
            return new SocketDuplex(socket);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }
}
