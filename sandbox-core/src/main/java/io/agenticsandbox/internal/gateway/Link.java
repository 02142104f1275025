package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Accepts one machine's connections. At the limit it stops accepting, so further connections wait inside the sandbox
 * and cost the host nothing.
 */
final class Link {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    private final Gateway gateway;
    private final Agent agent;
    private final GatewayAccount account;
    private final Semaphore room;
    private final Runnable awaitSettled;

    Link(Gateway gateway, Agent agent, GatewayAccount account, Runnable awaitSettled) {
        this.gateway = gateway;
        this.agent = agent;
        this.account = account;
        this.room = new Semaphore(gateway.network().maxConnections());
        this.awaitSettled = awaitSettled;
    }

    /** Starts accepting. The agent begins to listen before it reads any later request. */
    void start() throws InterruptedException {
        room.acquire();
        Exchange first = ask();
        Thread.startVirtualThread(() -> acceptFrom(first));
    }

    private Exchange ask() throws InterruptedException {
        return agent.beginStream(Agent.request("accept").put("ports", gateway.ports(account)));
    }

    private void acceptFrom(Exchange first) {
        try {
            for (Exchange exchange = first; ; exchange = askWhenThereIsRoom()) {
                Exchange current = exchange;
                GuestStream stream = new GuestStream(current, account);
                try {
                    JsonObject description = stream.description();
                    Thread.startVirtualThread(() -> serve(description, stream, current));
                } catch (IOException e) {
                    // A snapshot renews the channel. Any other failure means that the machine ended or the agent is
                    // broken.
                    room.release();
                    if (!(e.getCause() instanceof ChannelClosedException)) {
                        agent.disconnect("its agent broke the gateway's protocol");
                    }
                    awaitSettled.run();
                }
            }
        } catch (SandboxException | InterruptedException machineGone) {
            // The next machine gets its own link.
        }
    }

    private Exchange askWhenThereIsRoom() throws InterruptedException {
        if (!room.tryAcquire()) {
            account.tell("The sandbox reached its limit of " + gateway.network().maxConnections()
                    + " open connections, so others had to wait.");
            room.acquire();
        }
        try {
            return ask();
        } catch (SandboxException perhapsASnapshot) {
            awaitSettled.run();
            return ask();
        }
    }

    private void serve(JsonObject description, GuestStream stream, Exchange exchange) {
        try (stream) {
            gateway.serve(description, stream, account);
        } catch (IOException | InterruptedException | SandboxException ended) {
            // The program inside sees its connection close.
        } catch (RuntimeException e) {
            LOG.error("A connection of {} failed", account.sandboxId(), e);
        } finally {
            exchange.awaitEnd();
            room.release();
        }
    }
}
