package io.agenticsandbox.server.cli;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Settings;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** A command that takes settings as flags. */
@CommandLine.Command
abstract class ConfiguredCommand implements Callable<Integer> {
    private final Map<Option, OptionSpec> flags = new EnumMap<>(Option.class);

    abstract int run(Values values) throws IOException, InterruptedException;

    final CommandLine withSettings() {
        return withSettings(List.of(Option.values()));
    }

    /** For a command that only talks to a running server. */
    final CommandLine withConnection() {
        return withSettings(List.of(Option.URL, Option.STATE_DIR, Option.CA_FILE, Option.CONFIG));
    }

    final CommandLine withSettings(List<Option> options) {
        CommandSpec command = withHelp(CommandSpec.forAnnotatedObject(this));
        command.usageMessage().sortOptions(false).abbreviateSynopsis(true);
        for (Option option : options) {
            boolean showsDefault = !option.defaultValue().isEmpty() && !option.isSwitch();
            OptionSpec.Builder flag = OptionSpec.builder(option.flag())
                    .description(option.help() + (showsDefault ? " Default: " + option.defaultValue() + "." : ""));
            if (!option.isSwitch()) {
                flag.paramLabel(option.valueLabel()).type(String[].class).arity("1");
            }
            OptionSpec built = flag.build();
            flags.put(option, built);
            command.addOption(built);
        }
        return new CommandLine(command);
    }

    @Override
    public final Integer call() throws IOException, InterruptedException {
        return run(new Values(givenFlags(), System.getenv()));
    }

    final Map<Option, List<String>> givenFlags() {
        Map<Option, List<String>> given = new EnumMap<>(Option.class);
        flags.forEach((option, flag) -> {
            if (!flag.stringValues().isEmpty()) {
                given.put(option, flag.stringValues());
            }
        });
        return given;
    }

    /** Opens the sandboxes until the process exits. If the process is killed first, a reaper stops them. */
    static Sandboxes openUntilExit(Settings settings) {
        Sandboxes sandboxes = Sandboxes.open(settings);
        Runtime.getRuntime().addShutdownHook(new Thread(sandboxes::close));
        return sandboxes;
    }

    /**
     * Adds --help. picocli's built-in option needs variable interpolation, which is off to keep arguments unchanged.
     */
    static CommandSpec withHelp(CommandSpec command) {
        return command.addOption(OptionSpec.builder("-h", "--help")
                .usageHelp(true)
                .description("Show this help.")
                .build());
    }

    /** For commands that need nothing but the state folder. */
    static Settings stateSettings(Values values) {
        return values.path(Option.STATE_DIR)
                .map(Settings.defaults()::withStateDir)
                .orElse(Settings.defaults());
    }

    /**
     * Logs only warnings, for commands that print their own progress. Call this before the first logger is created.
     */
    static void logOnlyWarnings() {
        System.setProperty("org.slf4j.simpleLogger.log.io.agenticsandbox", "warn");
    }
}
