package io.agenticsandbox.internal.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class AgentTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theHostsDeadlineEndsASilentOrEndlessAnswer(boolean isEndless) throws Exception {
        FakeAgent guest = new FakeAgent();
        guest.follow((self, stream, request) -> {
            if (isEndless) {
                self.sendEndlessly(stream);
            }
            return true;
        });
        Agent agent = new Agent(guest.connect(), 0);
        assertThatThrownBy(() -> agent.call(Agent.request("execute"), Duration.ofMillis(50), null, Agent.Receiver.NONE))
                .hasMessageContaining("stopped answering");
        assertThat(agent.isAlive()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "No space left on device, QUOTA_EXCEEDED",
        "Disk quota exceeded, QUOTA_EXCEEDED",
        "Input/output error, INTERNAL"
    })
    void aFullDiskOnTheHostIsNoInternalError(String failure, ErrorCode expected) throws Exception {
        FakeAgent guest = new FakeAgent();
        guest.follow((self, stream, request) -> {
            self.sendEndlessly(stream);
            return true;
        });
        Agent agent = new Agent(guest.connect(), 1);
        assertThatThrownBy(() -> agent.call(Agent.request("execute"), Duration.ofMinutes(1), null, frame -> {
                    throw new IOException(failure);
                }))
                .isInstanceOfSatisfying(
                        SandboxException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(expected));
    }
}
