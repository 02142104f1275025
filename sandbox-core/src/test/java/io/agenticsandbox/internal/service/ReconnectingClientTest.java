package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReconnectingClientTest {
    @Test
    void aSessionThatFollowsAnEndedOneIsToldHowToKeepOneSandbox(@TempDir Path state) throws Exception {
        try (TestServer server = new TestServer(state)) {
            server.start(server.defaults);

            assertThat(noticesOfOneCall(server)).isEmpty();
            assertThat(noticesOfOneCall(server)).singleElement().asString().contains("?sandbox=NAME");
        }
    }

    private static List<String> noticesOfOneCall(TestServer server) throws InterruptedException {
        try (Session session = server.service.session(
                        SessionOptions.defaults().withEnding(SessionOptions.Ending.LEAVE_UNCLAIMED));
                Sandbox sandbox = session.acquire(Target.SESSION)) {
            return sandbox.notices();
        }
    }
}
