package io.agenticsandbox.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LangGraphAgentIT {
    private static final Pattern SANDBOX_ID = Pattern.compile("sb_\\w+");

    @Test
    void eachConversationKeepsItsOwnStateAcrossConnections(@TempDir Path folder) throws Exception {
        Prerequisites.bubblewrap();
        String python = Prerequisites.python("langgraph");
        try (HttpServer server = HttpServer.withToken(folder)) {
            List<String> answers = chat(python, server, """
                    ada: {"code": "fruit = 'apple'"}
                    bob: {"code": "fruit"}
                    bob: {"code": "fruit = 'banana'"}
                    ada: {"code": "fruit.upper()"}
                    bob: {"code": "fruit.upper()"}
                    """);

            assertThat(answers).hasSize(5);
            assertThat(answers.get(1)).startsWith("bob:").contains("NameError");
            assertThat(answers.get(3)).startsWith("ada:").contains("APPLE");
            assertThat(answers.get(4)).startsWith("bob:").contains("BANANA");

            List<String> afterRestart = chat(python, server, """
                    ada: {"code": "fruit.upper()"}
                    bob: {"code": "fruit.upper()", "sandbox": "%s"}
                    """.formatted(sandboxIn(answers.getFirst())));

            assertThat(afterRestart.get(0)).contains("APPLE");
            assertThat(afterRestart.get(1)).contains("not_found").doesNotContain("APPLE");
        }
    }

    private static List<String> chat(String python, HttpServer server, String messages) throws Exception {
        return new Command(python, Checkout.example("src/test/langgraph/scripted_chat.py"), server.url(""))
                .variable("PYTHONPATH", Checkout.example("langgraph"))
                .variable(HttpServer.TOKEN_VARIABLE, HttpServer.TOKEN)
                // A developer's own settings must not send traces of a test anywhere.
                .variable("LANGSMITH_TRACING_V2", "false")
                .input(messages)
                .output()
                .lines()
                .toList();
    }

    private static String sandboxIn(String answer) {
        Matcher id = SANDBOX_ID.matcher(answer);
        assertThat(id.find()).as("a sandbox id in %s", answer).isTrue();
        return id.group();
    }
}
