package io.agenticsandbox.internal.gateway;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Scrubber;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Handles one outbound connection. The same checks apply however the client names the destination. */
record Egress(Gateway gateway, GatewayAccount account) {
    private static final Pattern ABSOLUTE = Pattern.compile("(?i)(https?)://([^/?#@]*)([/?].*)?");
    private static final String KIND = "egress";

    /** Reports the outcome of a tunnel request to the client, in the client's protocol. */
    private interface Verdict {
        void tell(int status, String reason) throws IOException;
    }

    /** Traffic that the gateway refuses to forward. The message is written for the model. */
    private static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;

        Refusal(String notice) {
            super(notice);
        }
    }

    void serveProxy(Duplex client) throws IOException, InterruptedException {
        client.input().mark(1);
        boolean isSocks = client.input().read() == Socks.VERSION;
        client.input().reset();
        if (isSocks) {
            tunnel(client, Socks.readRequest(client), (status, reason) -> Socks.answer(client, status));
            return;
        }
        HttpHead request;
        Destination destination;
        Matcher url;
        try {
            request = HttpHead.readRequest(client.input());
            url = ABSOLUTE.matcher(request.target());
            if (!url.matches() && !request.method().equals("CONNECT")) {
                throw new ProtocolException("a proxy takes CONNECT, or a whole http URL");
            }
            destination = url.matches()
                    ? Destination.parse(url.group(2), url.group(1).length() == 5 ? 443 : 80)
                    : Destination.parse(request.target(), 443);
        } catch (ProtocolException e) {
            account.refused(
                    KIND,
                    String.valueOf(e.getMessage()),
                    "The gateway refused a malformed request: " + e.getMessage() + ".");
            HttpRelay.answer(client, 400, "invalid_argument: " + e.getMessage());
            return;
        }
        if (request.method().equals("CONNECT")) {
            tunnel(client, destination, (status, reason) -> {
                if (status == 200) {
                    HttpHead.response(200, "Connection established").write(client.output());
                } else {
                    HttpRelay.answer(client, status, reason);
                }
            });
        } else {
            String path = requireNonNullElse(url.group(3), "");
            if (request.first("Host").isEmpty()) {
                request.add("Host", url.group(2));
            }
            relay(
                    client,
                    request.retarget(path.startsWith("/") ? path : "/" + path),
                    destination,
                    url.group(1).length() == 5);
        }
    }

    /** Serves a program that connected directly to the address that the agent returned for a host name. */
    void serveDirect(Duplex client, Destination destination) throws IOException, InterruptedException {
        tunnel(client, destination, (status, reason) -> {});
    }

    /** Returns the allowed ports of a host. The name is never resolved, so a DNS query cannot leak data. */
    Set<Integer> portsOf(String name) {
        try {
            Destination usual = Destination.of(name, 443);
            Set<Integer> ports = account.rights().portsOf(usual.host());
            if (ports.isEmpty()) {
                account.refused(KIND, usual.host(), whyNot(usual) + " For another port than 80 and 443, add :PORT.");
            }
            return ports;
        } catch (ProtocolException noName) {
            return Set.of();
        }
    }

    private void tunnel(Duplex client, Destination destination, Verdict verdict)
            throws IOException, InterruptedException {
        Optional<FamilyNetwork.Member> member = gateway.family().find(account, destination.host());
        if (member.isPresent()) {
            gateway.family()
                    .connect(account, member.get(), destination, reason -> verdict.tell(502, reason), server -> {
                        verdict.tell(200, "");
                        Duplex.join(client, server);
                    });
            return;
        }
        boolean endsTls = account.rights().hasRuleFor(destination)
                || !gateway.secrets().toward(destination, account).isEmpty();
        // On port 80 the Host header chooses the site, as the TLS name does on 443.
        boolean looksInside = endsTls || (destination.port() == 80 && !isRouted(destination));
        Duplex upstream;
        try {
            requireAllowed(destination);
            upstream = looksInside ? null : open(destination, null);
        } catch (IOException e) {
            verdict.tell(report(destination, e), String.valueOf(e.getMessage()));
            return;
        }
        try (upstream) {
            verdict.tell(200, "");
            if (upstream != null) {
                Duplex.join(new InspectedStream(client, input -> requireTlsName(input, destination)), upstream);
            } else if (endsTls && ClientHello.comesNext(client.input())) {
                requireTlsName(client.input(), destination);
                if (!account.trustsAuthority) {
                    account.tell(
                            "The rule for " + destination.host()
                                    + " was added after this sandbox started, so TLS to that host fails here. Use a new sandbox, or stop and start this one.");
                }
                Duplex clear = gateway.authority().accept(client, destination);
                relay(clear, readRequest(clear, destination), destination, true);
                clear.endOutput();
            } else {
                relay(client, readRequest(client, destination), destination, false);
            }
        }
    }

    private HttpHead readRequest(Duplex client, Destination destination) throws IOException {
        try {
            return HttpHead.readRequest(client.input());
        } catch (ProtocolException e) {
            account.refused(
                    KIND,
                    destination.toString(),
                    "The gateway passes only HTTP/1 to " + destination + ", and refused a connection: " + e.getMessage()
                            + ".");
            throw e;
        }
    }

    private void relay(Duplex client, HttpHead request, Destination destination, boolean overTls)
            throws IOException, InterruptedException {
        Optional<FamilyNetwork.Member> member =
                gateway.family().find(account, destination.host()).filter(any -> !overTls);
        if (member.isPresent()) {
            gateway.family()
                    .connect(
                            account,
                            member.get(),
                            destination,
                            reason -> HttpRelay.answer(client, 502, reason),
                            server -> HttpRelay.forward(
                                    request,
                                    HttpRelay.body(request, client),
                                    client,
                                    server,
                                    Scrubber.NONE,
                                    response -> {}));
            return;
        }
        Duplex upstream;
        try {
            requireAllowed(destination);
            if (!request.target().startsWith("/") || !namesOnly(request, destination)) {
                throw new Refusal("A request for " + destination
                        + " named another host in its Host header or target, and was refused.");
            }
            Optional<String> broken = account.rights().hasRuleFor(destination)
                    ? RuleCheck.refusalOf(request, destination, account.rights())
                    : Optional.empty();
            if (broken.isPresent()) {
                throw new Refusal("The network refused a " + request.method() + " request to " + destination.host()
                        + ", because " + broken.get() + ".");
            }
            request.remove("Proxy-Authorization");
            upstream = overTls
                    ? gateway.upstreams().secure(open(destination, null), destination)
                    : open(destination, request);
        } catch (IOException e) {
            HttpRelay.answer(client, report(destination, e), String.valueOf(e.getMessage()));
            return;
        }
        List<Secrets.Binding> secrets =
                overTls || isRouted(destination) ? gateway.secrets().toward(destination, account) : List.of();
        Scrubber scrubber = Secrets.swap(request, secrets, name -> account.allowed("secret", name + "@" + destination));
        // The server's own proxy may echo its password in an error page.
        scrubber = request.first("Proxy-Authorization")
                .map(value -> value.replaceFirst("^Basic ", ""))
                .map(scrubber::and)
                .orElse(scrubber);
        try (upstream) {
            HttpRelay.forward(request, HttpRelay.body(request, client), client, upstream, scrubber, response -> {});
        }
    }

    private static boolean namesOnly(HttpHead request, Destination destination) {
        try {
            return Destination.parse(request.first("Host").orElse(""), destination.port())
                    .equals(destination);
        } catch (ProtocolException malformed) {
            return false;
        }
    }

    private Duplex open(Destination destination, @Nullable HttpHead plainRequest) throws IOException {
        try {
            Duplex upstream = gateway.upstreams().openGuarded(destination, plainRequest);
            account.allowed(KIND, destination.toString());
            return upstream;
        } catch (Upstreams.PrivateAddressException e) {
            throw new Refusal("The network refused " + destination
                    + ", which is not a public address. Only the operator's --route leads to one.");
        }
    }

    private void requireAllowed(Destination destination) throws Refusal {
        if (!account.rights().reaches(destination)) {
            throw new Refusal(whyNot(destination));
        }
    }

    private String whyNot(Destination destination) {
        String pattern = destination.toString().replaceFirst(":(80|443)$", "");
        return "The network refused " + pattern + ". "
                + (account.rights().operator().reaches(destination)
                        ? "This sandbox was made without the right to reach it."
                        : "The user can allow it, with no restart: `" + gateway.allowCommand(pattern) + "`.")
                + (FamilyNetwork.isInternal(destination.host())
                        ? " If that is a sandbox, it must be in this family, and both need the capability family_network."
                        : "");
    }

    private void requireTlsName(InputStream input, Destination destination) throws IOException {
        boolean agrees = ClientHello.comesNext(input)
                ? ClientHello.serverName(input)
                        .map(name -> name.replaceFirst("\\.$", "").equalsIgnoreCase(destination.host()))
                        .orElse(destination.isAddress() || isRouted(destination))
                : destination.port() != 443 || isRouted(destination) || isAtEnd(input);
        if (!agrees) {
            Refusal refusal =
                    new Refusal("A connection to " + destination + " did not name that host in TLS, and was refused.");
            report(destination, refusal);
            throw refusal;
        }
    }

    private static boolean isAtEnd(InputStream input) throws IOException {
        input.mark(1);
        boolean ended = input.read() < 0;
        input.reset();
        return ended;
    }

    /** Reports the failure, and returns the HTTP status for it. */
    private int report(Destination destination, IOException failure) {
        if (failure instanceof Refusal) {
            account.refused(KIND, destination.toString(), String.valueOf(failure.getMessage()));
            return 403;
        }
        account.tell(destination + " is allowed, but could not be reached: " + failure.getMessage() + ".");
        return 502;
    }

    private boolean isRouted(Destination destination) {
        return gateway.upstreams().routed().contains(destination);
    }
}
