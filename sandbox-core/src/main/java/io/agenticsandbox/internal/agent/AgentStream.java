package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.Optional;

/** A stream to a process or a port, on an exchange. The agent's attached.py and network.py are the other end. */
public final class AgentStream implements SandboxStream {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);
    private static final int MAX_MESSAGE_LENGTH = 500;

    private final Agent agent;
    private final Exchange exchange;
    private final Optional<ProcessInfo> process;

    private AgentStream(Agent agent, Exchange exchange, Optional<ProcessInfo> process) {
        this.agent = agent;
        this.exchange = exchange;
        this.process = process;
    }

    /** Returns once the agent has described the stream. */
    static AgentStream open(Agent agent, JsonObject request) throws InterruptedException {
        return on(agent, agent.beginStream(request));
    }

    static AgentStream on(Agent agent, Exchange exchange) throws InterruptedException {
        try {
            Frame first = agent.firstFrame(exchange);
            JsonObject description = agent.parse(first.payload());
            if (first.type() == Frame.Type.EXIT) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "The command did not start: "
                                + Reply.Run.of(description)
                                        .stderr()
                                        .clip()
                                        .within(MAX_MESSAGE_LENGTH)
                                        .strip());
            }
            return new AgentStream(
                    agent,
                    exchange,
                    Optional.of(description).filter(one -> one.has("process")).map(Runs::processOf));
        } catch (InterruptedException | RuntimeException e) {
            exchange.cancel();
            throw e;
        }
    }

    @Override
    public Optional<ProcessInfo> process() {
        return process;
    }

    @Override
    public Optional<Item> next(Duration timeout) throws InterruptedException {
        return agent.nextFrame(exchange, timeout).map(frame -> {
            if (frame.type() != Frame.Type.EXIT) {
                return new Output(frame.payload(), frame.type() == Frame.Type.ERROR_DATA);
            }
            JsonObject end = agent.parse(frame.payload());
            return new End(end.integer("exit_code").orElse(0L).intValue(), end.flag("was_signalled"));
        });
    }

    @Override
    public boolean write(byte[] bytes, int offset, int length) throws InterruptedException {
        return exchange.write(bytes, offset, length, FOR_EVER);
    }

    @Override
    public void endInput() {
        exchange.endInput();
    }

    @Override
    public void close() {
        if (!exchange.isFinished()) {
            exchange.cancel();
        }
    }
}
