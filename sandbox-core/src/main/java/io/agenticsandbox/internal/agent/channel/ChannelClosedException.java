package io.agenticsandbox.internal.agent.channel;

/** The channel has ended: the machine died, was stopped, or broke the protocol. */
public final class ChannelClosedException extends Exception {
    private static final long serialVersionUID = 1;

    ChannelClosedException(String reason) {
        super(reason);
    }
}
