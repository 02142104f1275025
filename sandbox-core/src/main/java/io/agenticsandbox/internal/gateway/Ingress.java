package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.os.net.SocketDuplex;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One exposed port. Each has its own listener, so that its pages have their own origin.
 *
 * <p>The URL's path is the access key. A browser also gets the key as a cookie, so that the pages' absolute links
 * work. Browsers share cookies between ports, so all key cookies are withheld from the sandbox, and a key cookie is
 * accepted only in same-origin requests.
 */
public final class Ingress implements Closeable {
    private static final String COOKIE = "agentic-sandbox-";
    private static final int MAX_CONNECTIONS = 256;

    /** Holds the sandbox and keeps it awake during a visit. */
    public interface SandboxAccess {
        void visit(Visit visit) throws IOException, InterruptedException;
    }

    /** The action to run while the sandbox is held. */
    public interface Visit {
        void with(Agent agent) throws IOException, InterruptedException;
    }

    private final String key;
    private final ServerSocket listener;
    private final String host;
    private final int port;
    private final GatewayAccount account;
    private final SandboxAccess access;

    /** Listens on the host port, or on a free port if the host port is 0. */
    public Ingress(Network network, int port, int hostPort, String key, GatewayAccount account, SandboxAccess access)
            throws IOException {
        this.key = key;
        this.listener =
                new ServerSocket(hostPort, MAX_CONNECTIONS, InetAddress.getAllByName(network.ingressAddress())[0]);
        this.host = network.ingressHost();
        this.port = port;
        this.account = account;
        this.access = access;
    }

    public Ingress start() {
        account.allowed("ingress", Integer.toString(port));
        Thread.startVirtualThread(this::accept);
        return this;
    }

    public URI url() {
        return URI.create("http://" + new Destination(host, listener.getLocalPort()) + "/" + key + "/");
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void accept() {
        Semaphore room = new Semaphore(MAX_CONNECTIONS);
        try {
            while (true) {
                room.acquireUninterruptibly();
                Socket socket = listener.accept();
                Thread.startVirtualThread(() -> {
                    try (socket) {
                        socket.setTcpNoDelay(true);
                        serve(new SocketDuplex(socket));
                    } catch (IOException | InterruptedException ended) {
                        // The browser sees its connection close.
                    } finally {
                        room.release();
                    }
                });
            }
        } catch (IOException closed) {
            // The sandbox has ended.
        }
    }

    private void serve(Duplex client) throws IOException, InterruptedException {
        Thread deadline = Upstreams.closeLater(client);
        HttpHead request;
        try {
            request = HttpHead.readRequest(client.input());
        } finally {
            deadline.interrupt();
        }
        Matcher keyed = Pattern.compile("/(\\w+)(?:/+|$|(?=\\?))(.*)").matcher(request.target());
        boolean hasKey = keyed.matches() && isKey(keyed.group(1));
        if (!hasKey && !hasCookie(request)) {
            HttpRelay.answer(client, 404, "not_found: Open the whole URL that expose_port gave.");
        } else if (hasKey && isNavigation(request)) {
            // A page's own router must not see the key in its path.
            HttpRelay.answer(
                    client,
                    withCookie(HttpHead.response(302, "Found"))
                            .add("Location", "/" + keyed.group(2).replace("\\", "%5C")),
                    new byte[0]);
        } else {
            forward(hasKey ? request.retarget("/" + keyed.group(2)) : request, client, hasKey);
        }
    }

    private void forward(HttpHead request, Duplex client, boolean hasKey) throws IOException, InterruptedException {
        String inside = "localhost:" + port;
        if (request.first("Origin").equals(ownOrigin(request))) {
            request.set("Origin", "http://" + inside);
        }
        List<String> cookies =
                cookies(request).filter(cookie -> !cookie.startsWith(COOKIE)).toList();
        // Development servers accept only their own name in the Host header.
        request.set("Host", inside).remove("Cookie");
        if (!cookies.isEmpty()) {
            request.add("Cookie", String.join("; ", cookies));
        }
        try {
            access.visit(agent -> {
                GuestStream server =
                        GuestStream.dial(agent, Agent.request("dial").put("port", port), account);
                HttpRelay.forward(
                        request,
                        HttpRelay.body(request, client),
                        client,
                        server,
                        Scrubber.NONE,
                        response -> edit(response, hasKey));
            });
        } catch (SandboxException e) {
            HttpRelay.answer(client, 502, e.code().label() + ": " + e.getMessage());
        }
    }

    private void edit(HttpHead response, boolean hasKey) {
        response.headers()
                .removeIf(header -> header.is("Set-Cookie") && header.value().startsWith(COOKIE));
        response.first("Location")
                .map(target -> target.replaceFirst("^http://localhost:" + port + "(?=/)", ""))
                .ifPresent(target ->
                        response.set("Location", hasKey && target.matches("/(?!/).*") ? "/" + key + target : target));
        if (hasKey) {
            withCookie(response);
        }
    }

    private boolean hasCookie(HttpHead request) {
        String name = COOKIE + listener.getLocalPort() + "=";
        boolean isOwnPage = request.first("Sec-Fetch-Site")
                        .filter(site -> !site.matches("same-origin|none"))
                        .isEmpty()
                && (request.first("Origin").isEmpty() || request.first("Origin").equals(ownOrigin(request)));
        return (isOwnPage || isNavigation(request))
                && cookies(request)
                        .anyMatch(cookie -> cookie.startsWith(name) && isKey(cookie.substring(name.length())));
    }

    private HttpHead withCookie(HttpHead response) {
        return response.add(
                "Set-Cookie", COOKIE + listener.getLocalPort() + "=" + key + "; Path=/; HttpOnly; SameSite=Lax");
    }

    private boolean isKey(String given) {
        return MessageDigest.isEqual(given.getBytes(UTF_8), key.getBytes(UTF_8));
    }

    private static boolean isNavigation(HttpHead request) {
        return request.method().equals("GET") && request.first("Sec-Fetch-Mode").equals(Optional.of("navigate"));
    }

    private static Optional<String> ownOrigin(HttpHead request) {
        return Optional.of("http://" + request.first("Host").orElse(""));
    }

    private static Stream<String> cookies(HttpHead request) {
        return request.all("Cookie").stream().flatMap(line -> Stream.of(line.split("; *")));
    }
}
