package io.agenticsandbox.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URL;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UrlFileTest {
    private static final String URL = "http://0.0.0.0:8080";

    @Test
    void anEndingServerLeavesItsSuccessorsFile(@TempDir Path state) throws Exception {
        UrlFile first = UrlFile.write(state, URL);
        UrlFile second = UrlFile.write(state, URL);

        first.deleteUnlessReplaced();
        assertThat(state.resolve("url")).hasContent(URL);

        second.deleteUnlessReplaced();
        first.deleteUnlessReplaced();
        assertThat(state).isEmptyDirectory();
    }
}
