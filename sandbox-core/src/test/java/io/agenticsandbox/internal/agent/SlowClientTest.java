package io.agenticsandbox.internal.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.QueuedInput;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A client that reads or sends slowly loses at most its own call. */
@Timeout(120)
class SlowClientTest {
    private static final Duration GRACE = Duration.ofSeconds(2);
    /** With the grace, a deadline shortly after the call's start. */
    private static final Duration TIMEOUT = Duration.ofMillis(500).minus(GRACE);

    private static final Duration PAST_THE_DEADLINE = Duration.ofMillis(600);

    private final FakeAgent guest = new FakeAgent();

    @Test
    void aPausedReaderOfEndlessOutputLosesOnlyItsCall() throws Exception {
        guest.follow((self, stream, request) -> {
            if (request.text("op").equals("send_file")) {
                self.sendEndlessly(stream);
            }
            return request.text("op").equals("send_file");
        });
        Agent agent = new Agent(guest.connect(), GRACE);

        assertRefused(
                () -> agent.call(Agent.request("send_file"), TIMEOUT, null, frame -> Thread.sleep(PAST_THE_DEADLINE)),
                ErrorCode.TOO_LARGE);
        assertThat(agent.call(Agent.request("execute")).integer("exit_code")).contains(0L);
    }

    @Test
    void aPausedReaderStillGetsAllOfACallThatHasEnded() throws Exception {
        guest.follow((self, stream, request) -> {
            self.send(stream, Frame.Type.DATA, new byte[] {1});
            self.send(stream, Frame.Type.DATA, new byte[] {2});
            self.exit(stream, "{\"exit_code\": 3}");
            return true;
        });
        Agent agent = new Agent(guest.connect(), Duration.ZERO);
        Exchange exchange = agent.begin(Agent.request("execute"), false);
        exchange.awaitEnd();
        ByteArrayOutputStream output = new ByteArrayOutputStream();

        Reply.Run answer = Reply.Run.of(agent.finish(exchange, Duration.ZERO, frame -> output.write(frame.payload())));

        assertThat(output.toByteArray()).containsExactly(1, 2);
        assertThat(answer.exitCode()).isEqualTo(3);
    }

    @Test
    void aPausedSenderLosesOnlyItsCall() throws Exception {
        Agent agent = new Agent(guest.connect(), GRACE);

        assertRefused(
                () -> agent.call(Agent.request("write_file"), TIMEOUT, new QueuedInput(1), Agent.Receiver.NONE),
                ErrorCode.TOO_LARGE);
        assertThat(agent.isAlive()).isTrue();
    }

    @Test
    void anAgentThatIgnoresTheCancelIsStillDisconnected() throws Exception {
        guest.follow((self, stream, request) -> {
            self.send(stream, Frame.Type.DATA, new byte[1]);
            return true;
        });
        Agent agent = new Agent(guest.connect(), Duration.ofMillis(200));

        assertRefused(
                () -> agent.call(Agent.request("execute"), Duration.ZERO, null, frame -> {}), ErrorCode.SANDBOX_LOST);
        assertThat(agent.isAlive()).isFalse();
    }

    private static void assertRefused(ThrowingCallable call, ErrorCode code) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        SandboxException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(code));
    }
}
