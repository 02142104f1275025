package io.agenticsandbox.internal.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.channel.FakeAgent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class ReplyTest {
    @Test
    void unknownMembersAreIgnoredAndAbsentOrMistypedOnesAreEmpty() throws Exception {
        Reply.Run reply = Reply.Run.of(
                answering("{'exit_code':3,'stdout':{'head':'a','new':1},'new':[],'stderr':[1],'running':null}")
                        .call(Agent.request("execute")));
        assertThat(reply.exitCode()).isEqualTo(3);
        assertThat(reply.stdout().head()).isEqualTo("a");
        assertThat(reply.stderr()).isEqualTo(Reply.Output.EMPTY);
        assertThat(reply.limitsHit()).isEmpty();
        assertThat(reply.running()).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        {'error':'not_found','message':'No such file.'} | NOT_FOUND    | true
        {'error':'of_a_later_release'}                  | INTERNAL     | true
        {'exit_code':                                   | SANDBOX_LOST | false
        """)
    void onlyBytesThatAreNotJsonEndTheMachine(String json, ErrorCode code, boolean staysAlive) throws Exception {
        Agent agent = answering(json);
        assertThatThrownBy(() -> Reply.Run.of(agent.call(Agent.request("execute"))))
                .isInstanceOfSatisfying(
                        SandboxException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(code));
        assertThat(agent.isAlive()).isEqualTo(staysAlive);
    }

    private static Agent answering(String json) throws Exception {
        FakeAgent guest = new FakeAgent();
        guest.follow((self, stream, request) -> {
            self.exit(stream, json.replace('\'', '"'));
            return true;
        });
        return new Agent(guest.connect(), 1);
    }
}
