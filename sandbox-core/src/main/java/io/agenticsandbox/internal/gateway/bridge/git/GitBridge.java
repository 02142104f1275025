package io.agenticsandbox.internal.gateway.bridge.git;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Integration;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.HttpRelay;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Serves smart HTTP at /HOST/PATH, and passes on what the integrations allow. The host runs no git for it. */
public final class GitBridge implements Bridge {
    private static final int PORT = 3129;

    // Each may cost the host an ssh process.
    private static final int MAX_REQUESTS_PER_SANDBOX = 32;

    private record Grant(RepoPattern pattern, boolean readOnly, Remote remote) {}

    private final List<Grant> grants = new ArrayList<>();
    private final Map<String, Integer> openRequests = new ConcurrentHashMap<>();

    public GitBridge(List<Integration> integrations, Upstreams upstreams) {
        for (Integration integration : integrations) {
            List<RepoPattern> patterns =
                    integration.allowedRepos().stream().map(RepoPattern::new).toList();
            // All go to one endpoint, so a second host's paths would open the first host's repositories.
            if (patterns.stream().map(RepoPattern::host).distinct().count() != 1) {
                throw Remote.invalid("allowedRepos must name at least one repository, and all on one host");
            }
            Remote remote = Remote.of(integration, upstreams);
            patterns.forEach(pattern -> grants.add(new Grant(pattern, integration.readOnly(), remote)));
        }
    }

    @Override
    public String capability() {
        return Integration.Type.GIT.label();
    }

    @Override
    public int port() {
        return PORT;
    }

    @Override
    public Map<String, String> environment() {
        return UrlRewrites.environment(grants.stream().map(Grant::pattern).toList(), PORT);
    }

    @Override
    public void serve(Duplex client, BridgeClient bridgeClient) throws IOException, InterruptedException {
        HttpHead head = HttpHead.readRequest(client.input());
        GitRequest request = GitRequest.parse(head.method(), head.target()).orElse(null);
        if (request == null) {
            refuse(
                    client,
                    bridgeClient,
                    head.method() + " " + quote(head.target()),
                    "The Git bridge serves only clone, fetch and push, and no Git LFS. Use git with the repository's plain URL.");
            return;
        }
        boolean pushes = request.service() == GitService.PUSH;
        String target = (pushes ? "push " : "fetch ") + quote(request.repository());
        List<Grant> matching = grants.stream()
                .filter(grant -> grant.pattern().matches(request))
                .toList();
        Optional<Grant> usable =
                matching.stream().filter(grant -> !pushes || !grant.readOnly()).findFirst();
        if (matching.isEmpty()) {
            String allowed = grants.stream()
                    .map(grant -> grant.pattern().toString())
                    .distinct()
                    .collect(Collectors.joining(", "));
            refuse(
                    client,
                    bridgeClient,
                    target,
                    "The repository " + quote(request.repository()) + " is not in allowedRepos (" + allowed
                            + "). Ask the user to add it there.");
        } else if (usable.isEmpty()) {
            refuse(
                    client,
                    bridgeClient,
                    target,
                    "The repository " + quote(request.repository())
                            + " is read-only here. To push, ask the user to set readOnly: false for it.");
        } else {
            try {
                if (openRequests.merge(bridgeClient.sandboxId(), 1, Integer::sum) > MAX_REQUESTS_PER_SANDBOX) {
                    refuse(
                            client,
                            bridgeClient,
                            target,
                            "A sandbox may have " + MAX_REQUESTS_PER_SANDBOX
                                    + " git requests open. Run fewer at once.");
                    return;
                }
                bridgeClient.allowed(capability(), target);
                usable.get().remote().exchange(request, head, client);
            } finally {
                openRequests.computeIfPresent(
                        bridgeClient.sandboxId(), (sandbox, count) -> count == 1 ? null : count - 1);
            }
        }
    }

    /** Git prints a body of plain text after "remote:". */
    private void refuse(Duplex client, BridgeClient bridgeClient, String target, String notice) throws IOException {
        bridgeClient.refused(capability(), target, notice);
        HttpRelay.answer(client, 403, notice);
    }
}
