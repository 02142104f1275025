package io.agenticsandbox.internal.gateway.bridge.git;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URI;
import java.util.List;

/** A git server, with the host's credential for it. */
interface Remote {
    /** Carries out an allowed request, and answers the client. */
    void exchange(GitRequest request, HttpHead head, Duplex client) throws IOException, InterruptedException;

    static Remote of(Integration integration, Upstreams upstreams) {
        URI endpoint = integration.endpoint();
        String scheme = requireNonNullElse(endpoint.getScheme(), "");
        if (!List.of("https", "http", "ssh").contains(scheme)
                || endpoint.getHost() == null
                || endpoint.getRawQuery() != null
                || endpoint.getRawFragment() != null) {
            throw invalid(
                    "its endpoint must be https://HOST, http://HOST or ssh://USER@HOST, with an optional port and path");
        }
        String folder = endpoint.getRawPath().replaceAll("^/|/$", "");
        if (!folder.isEmpty() && !GitRequest.isPlain(folder)) {
            throw invalid("its endpoint's path must be the plain path of the folder that holds the repositories");
        }
        int defaultPort = switch (scheme) {
            case "ssh" -> SshCommand.DEFAULT_PORT;
            case "https" -> 443;
            default -> 80;
        };
        Destination server;
        try {
            server = Destination.of(endpoint.getHost(), endpoint.getPort() < 0 ? defaultPort : endpoint.getPort());
        } catch (ProtocolException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
        return scheme.equals("ssh")
                ? new SshRemote(new SshCommand(integration, server, upstreams.routeOf(server)))
                : new HttpRemote(integration, upstreams);
    }

    /** The reason never quotes the endpoint, where a password may have been put. */
    static SandboxException invalid(String reason) {
        return new SandboxException(INVALID_ARGUMENT, "A git integration is malformed: " + reason + ".");
    }
}
