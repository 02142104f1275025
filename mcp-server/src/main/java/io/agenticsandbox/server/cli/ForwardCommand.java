package io.agenticsandbox.server.cli;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.client.PortForwarder;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;

@CommandLine.Command(
        description =
                "Forward local TCP ports to a running server's sandbox, until interrupted. A connection wakes the sandbox.")
final class ForwardCommand extends RemoteCommand {
    private static final Pattern PORTS = Pattern.compile("(?:(?:(.+):)?(\\d{1,5}):)?(\\d{1,5})");

    @CommandLine.Parameters(index = "0", paramLabel = "SANDBOX", description = "The sandbox's name or id.")
    private String sandbox = "";

    @CommandLine.Parameters(
            index = "1..*",
            arity = "1..*",
            paramLabel = "[[ADDRESS:]LOCAL:]PORT",
            description = "Such as 15432:5432. The local address defaults to 127.0.0.1. LOCAL 0 picks a free port.")
    private List<String> ports = List.of();

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        String path = pathOf(server.call("GET", pathOf(sandbox)).text("id"));
        List<Thread> listeners = new ArrayList<>();
        for (String given : ports) {
            listeners.add(Thread.ofPlatform().daemon().start(listen(server, path, given)::run));
        }
        for (Thread listener : listeners) {
            listener.join();
        }
    }

    private PortForwarder listen(RestClient server, String path, String given) {
        Matcher parts = PORTS.matcher(given);
        int port = parts.matches() ? Integer.parseInt(parts.group(3)) : 0;
        int local = port == 0 || parts.group(2) == null ? port : Integer.parseInt(parts.group(2));
        if (port < 1 || Math.max(port, local) > 65_535) {
            throw new InvalidValueException("Write the ports as LOCAL:PORT, such as 15432:5432, each up to 65535.");
        }
        String address = Objects.requireNonNullElse(parts.group(1), "127.0.0.1");
        try {
            PortForwarder forwarder = new PortForwarder(
                    server,
                    path,
                    new InetSocketAddress(InetAddress.getAllByName(address)[0], local),
                    port,
                    System.err::println);
            System.out.println(
                    "Forwarding " + address + ":" + forwarder.localPort() + " to port " + port + " of " + sandbox);
            return forwarder;
        } catch (IOException e) {
            throw new SandboxException(
                    ErrorCode.CONFLICT,
                    "Cannot listen on " + address + ":" + local + " (" + e.getMessage()
                            + "). Choose another local port.",
                    e);
        }
    }
}
