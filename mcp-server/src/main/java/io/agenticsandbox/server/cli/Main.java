package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Suggestions;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.mcp.Product;
import io.agenticsandbox.server.tools.Toolbox;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Chooses the command and turns failures into a message and an exit code. */
public final class Main {
    private static final int USAGE_ERROR = 2;

    /** As with `docker run`, 125 distinguishes our own failure from the exit code of a command that ran. */
    private static final int FAILURE = 125;

    private Main() {}

    public static void main(String[] arguments) throws Exception {
        String command = arguments.length == 0 ? "" : arguments[0];
        Optional<Map<Option, List<String>>> flags = command.equals("stdio")
                ? PlainFlags.read(List.of(arguments).subList(1, arguments.length))
                : Optional.empty();
        System.exit(
                flags.isPresent()
                        ? serveStdio(flags.get())
                        : commandLine(command).execute(arguments));
    }

    private static int serveStdio(Map<Option, List<String>> flags) throws Exception {
        // The JSON library loads on another core while the settings are read.
        Thread.ofPlatform().daemon().start(Toolbox::reference);
        try {
            return new StdioCommand().run(new Values(flags, System.getenv()));
        } catch (IOException | RuntimeException e) {
            return report(e);
        }
    }

    /** Builds only the named command if there is one: reflection on the others would slow every start. */
    static CommandLine commandLine(String wanted) {
        CommandSpec root = CommandSpec.create().name(Product.NAME).version(Product.NAME + " " + Product.version());
        root.addOption(OptionSpec.builder("-V", "--version")
                .versionHelp(true)
                .description("Print the version.")
                .build());
        ConfiguredCommand.withHelp(root).usageMessage().description("Isolated machines for AI agents, over MCP.");
        CommandLine line = new CommandLine(root);
        Map<String, Supplier<CommandLine>> commands = commands();
        commands.forEach((name, command) -> {
            if (name.equals(wanted) || !commands.containsKey(wanted)) {
                line.addSubcommand(name, command.get());
            }
        });
        return line.setExpandAtFiles(false)
                .setInterpolateVariables(false)
                .setOverwrittenOptionsAllowed(true)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpAutoWidth(true)
                .setParameterExceptionHandler((failure, arguments) -> refuseUsage(failure))
                .setExecutionExceptionHandler((failure, command, parsed) -> report(failure));
    }

    private static Map<String, Supplier<CommandLine>> commands() {
        Map<String, Supplier<CommandLine>> commands = new LinkedHashMap<>();
        commands.put("stdio", () -> new StdioCommand().withSettings());
        commands.put("serve", () -> new ServeCommand().withSettings());
        commands.put("run", () -> new RunCommand().withSettings());
        commands.put("exec", () -> new ExecCommand().withSettings().setStopAtPositional(true));
        commands.put("shell", () -> new ShellCommand().withSettings());
        commands.put("create", () -> new CreateCommand().withConnection());
        commands.put(
                "validate",
                () -> new CommandLine(
                        ConfiguredCommand.withHelp(CommandSpec.forAnnotatedObject(new ValidateCommand()))));
        commands.put("ls", () -> new ListCommand().withConnection());
        commands.put("logs", () -> new LogsCommand().withConnection());
        commands.put("cp", () -> new CopyCommand().withConnection());
        commands.put(
                "stop",
                () -> StateCommand.of("POST", "/stop", "Stop sandboxes of a running server. Their files stay."));
        commands.put("start", () -> StateCommand.of("POST", "/start", "Start sandboxes of a running server."));
        commands.put(
                "rm",
                () -> StateCommand.of(
                        "DELETE", "", "Delete sandboxes of a running server, with their files and descendants."));
        commands.put("resize", () -> new ResizeCommand().withConnection());
        commands.put("ssh", () -> new SshCommands.Ssh().withConnection());
        commands.put("ssh-config", () -> new SshCommands.Config().withConnection());
        commands.put("ssh-proxy", () -> new SshCommands.Proxy().withConnection());
        commands.put("forward", () -> new ForwardCommand().withConnection());
        commands.put("secret", () -> SecretCommands.addTo(group("Manage your own secrets on a running server.")));
        commands.put("admin", () -> AdminCommands.addTo(group("Manage every tenant's sandboxes (operator only).")));
        commands.put("token", () -> TokenCommands.addTo(group("Manage the tenants' tokens.")));
        commands.put("allow", () -> new AllowCommand().withSettings());
        commands.put("config", () -> new ConfigCommand().withSettings());
        commands.put("completion", () -> CompletionCommand.of(() -> commandLine("")));
        commands.put("doctor", () -> new DoctorCommand().withSettings());
        commands.put("image", () -> ImageCommands.addTo(group("Manage images.")));
        commands.put("setup", () -> new SetupCommand().withSettings());
        commands.put("demo", () -> new DemoCommand().withSettings());
        commands.put("bench", () -> new BenchCommand().withSettings());
        return commands;
    }

    private static CommandLine group(String description) {
        CommandSpec group = ConfiguredCommand.withHelp(CommandSpec.create());
        group.usageMessage().description(description);
        return new CommandLine(group);
    }

    private static int refuseUsage(CommandLine.ParameterException failure) {
        CommandSpec command = failure.getCommandLine().getCommandSpec();
        String suggestion = "";
        if (failure instanceof CommandLine.UnmatchedArgumentException unmatched
                && !unmatched.getUnmatched().isEmpty()) {
            Set<String> known = unmatched.isUnknownOption()
                    ? command.optionsMap().keySet()
                    : command.subcommands().keySet();
            suggestion =
                    Suggestions.didYouMean(unmatched.getUnmatched().getFirst().replaceFirst("=.*", ""), known);
        }
        System.err.println(INVALID_ARGUMENT.label() + ": " + failure.getMessage() + "." + suggestion + " See `"
                + command.qualifiedName() + " --help`.");
        return USAGE_ERROR;
    }

    private static int report(Exception failure) throws Exception {
        switch (failure) {
            case InvalidValueException invalid -> {
                System.err.println(INVALID_ARGUMENT.label() + ": " + invalid.getMessage());
                return USAGE_ERROR;
            }
            case SandboxException refused -> System.err.println(refused.code().label() + ": " + refused.getMessage());
            case IOException broken -> System.err.println(INTERNAL.label() + ": " + broken.getMessage());
            default -> throw failure;
        }
        return FAILURE;
    }
}
