package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.AccessPolicy;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;

@CommandLine.Command(description = "Print the MCP client configuration that starts this server with these flags.")
final class ConfigCommand extends ConfiguredCommand {
    @CommandLine.Parameters(
            paramLabel = "CLIENT",
            description =
                    "claude-code, claude-desktop, cursor or vscode. e2b prints the variables for E2B's SDKs and a running server.")
    private String client = "";

    @Override
    int run(Values values) throws IOException {
        if (client.equals("e2b")) {
            System.out.print(e2bVariables(ServerAddress.of(values)));
            return 0;
        }
        DesktopClient chosen = DesktopClient.named(client);
        // Validate the settings now: an error is easier to see here than in the client's log.
        Configuration.of(values, false);
        Invocation server =
                Invocation.of(System.getProperties(), System.getenv()).with(stdioArguments(givenFlags()));
        System.out.println(Json.pretty(chosen.configuration(server)));
        return 0;
    }

    /** Returns export statements for a shell's eval. A valid URL contains no quote, so nothing needs escaping. */
    static String e2bVariables(ServerAddress server) {
        return "export E2B_API_URL='%1$s'\nexport E2B_SANDBOX_URL='%1$s'\nexport E2B_API_KEY=%2$s\n"
                .formatted(
                        server.url().replaceFirst("/+$", ""),
                        AccessPolicy.inE2bForm(server.token().orElse("0")));
    }

    static List<String> stdioArguments(Map<Option, List<String>> flags) {
        return arguments("stdio", flags);
    }

    /** Returns the command's arguments with absolute paths, so that the command works from any folder. */
    static List<String> arguments(String command, Map<Option, List<String>> flags) {
        List<String> words = new ArrayList<>(List.of(command));
        flags.forEach((option, texts) -> texts.forEach(text -> {
            if (option.isSwitch()) {
                words.add(option.flag() + (text.equals("true") ? "" : "=" + text));
            } else {
                words.addAll(List.of(option.flag(), forAnyFolder(option, text)));
            }
        }));
        return words;
    }

    private static String forAnyFolder(Option option, String text) {
        if (option == Option.MOUNT) {
            int colon = text.lastIndexOf(":/");
            return absolute(text.substring(0, colon)) + text.substring(colon);
        }
        return !text.isEmpty() && List.of("DIR", "FILE").contains(option.valueLabel()) ? absolute(text) : text;
    }

    private static String absolute(String path) {
        return Values.toPath(path).toAbsolutePath().normalize().toString();
    }
}
