package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.ssh.SshProxy;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** ssh, ssh-config, and the ProxyCommand that both use. */
final class SshCommands {
    private static final String DOMAIN = ".sandbox";

    private SshCommands() {}

    /** Returns ssh's options. The token authenticates the user and TLS the server, so SSH has no key to check. */
    private static List<String> options(Map<Option, List<String>> flags, String sandbox) {
        Invocation proxy = Invocation.of(System.getProperties(), System.getenv())
                .with(ConfigCommand.arguments("ssh-proxy", flags));
        // An editor starts ssh without the shell's variables, so the command sets them. The token is never included.
        Stream<String> server = Stream.of(Option.STATE_DIR, Option.URL, Option.CA_FILE)
                .map(Option::variable)
                .filter(System.getenv()::containsKey)
                .map(name -> name + "=" + System.getenv(name));
        String command = Stream.of(
                        Stream.of("env"),
                        server,
                        proxy.environment().entrySet().stream().map(String::valueOf),
                        Stream.of(proxy.program()),
                        proxy.arguments().stream())
                .flatMap(words -> words)
                .map(SshCommands::quoted)
                .collect(Collectors.joining(" "));
        return List.of(
                "ProxyCommand " + command + " -- " + sandbox,
                "StrictHostKeyChecking no",
                "UserKnownHostsFile /dev/null",
                "LogLevel ERROR",
                "ForwardAgent no",
                "ForwardX11 no",
                "ControlPath none");
    }

    /** Quotes a word for the shell, and then escapes percent signs, which ssh expands. */
    private static String quoted(String word) {
        if (word.chars().anyMatch(Character::isISOControl)) {
            throw new InvalidValueException("An ssh option cannot hold a line break.");
        }
        return (word.matches("[\\w./=:+-]+") ? word : "'" + word.replace("'", "'\\''") + "'").replace("%", "%%");
    }

    @CommandLine.Command(description = "Connect to a running server's sandbox with ssh: ssh SANDBOX [-- COMMAND...]")
    static final class Ssh extends ConfiguredCommand {
        @CommandLine.Parameters(index = "0", paramLabel = "SANDBOX", description = "The sandbox's name or id.")
        private String sandbox = "";

        @CommandLine.Parameters(
                index = "1..*",
                paramLabel = "COMMAND",
                description = "As with ssh, the words are joined and run by a shell. Default: an interactive shell.")
        private List<String> command = List.of();

        @Override
        int run(Values values) throws IOException, InterruptedException {
            // Look the sandbox up first, so that ssh's own error message does not hide the server's error.
            String id = ServerAddress.connect(values)
                    .call("GET", RemoteCommand.pathOf(sandbox))
                    .text("id");
            List<String> words = new ArrayList<>(List.of("ssh"));
            options(givenFlags(), quoted(id)).forEach(option -> words.addAll(List.of("-o", option)));
            words.addAll(List.of("--", "sandbox" + DOMAIN));
            words.addAll(command);
            Process ssh = new ProcessBuilder(words).inheritIO().start();
            Runtime.getRuntime().addShutdownHook(new Thread(ssh::destroy));
            return ssh.waitFor();
        }
    }

    @CommandLine.Command(
            description =
                    "Print a ~/.ssh/config entry that lets ssh, scp, sftp, rsync and editors reach a sandbox as NAME.sandbox.")
    static final class Config extends ConfiguredCommand {
        @CommandLine.Parameters(
                arity = "0..1",
                paramLabel = "SANDBOX",
                description = "Print an entry for this sandbox only. The entry also matches its plain name.")
        private @Nullable String sandbox;

        @Override
        int run(Values values) {
            if (sandbox != null && !sandbox.matches("\\w[\\w.-]*")) {
                throw new InvalidValueException("That is not a sandbox's name or id.");
            }
            System.out.println(sandbox == null ? "Host *" + DOMAIN : "Host " + sandbox + " " + sandbox + DOMAIN);
            options(givenFlags(), sandbox == null ? "'%n'" : sandbox + DOMAIN)
                    .forEach(option -> System.out.println("  " + option));
            return 0;
        }
    }

    @CommandLine.Command(hidden = true, description = "Speak SSH on standard input and output, as ssh's ProxyCommand.")
    static final class Proxy extends RemoteCommand {
        @CommandLine.Parameters(
                paramLabel = "HOST",
                description = "A sandbox's name or id, optionally followed by .sandbox.")
        private String host = "";

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            String sandbox = host.endsWith(DOMAIN) ? host.substring(0, host.length() - DOMAIN.length()) : host;
            System.setProperty("org.slf4j.simpleLogger.log.org.apache.sshd", "off");
            new SshProxy(server, pathOf(sandbox))
                    .serve(new FileInputStream(FileDescriptor.in), new FileOutputStream(FileDescriptor.out));
        }
    }
}
