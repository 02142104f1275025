package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.bench.Bench;
import io.agenticsandbox.server.bench.BenchReport;
import io.agenticsandbox.server.client.ServerCommand;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import picocli.CommandLine;

@CommandLine.Command(description = "Measure calls through a real MCP client, beside their baselines.")
final class BenchCommand extends ConfiguredCommand {
    @CommandLine.Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @CommandLine.Option(
            names = "--only",
            paramLabel = "TEXT",
            description = "Run the benchmarks whose name holds this.")
    private String only = "";

    @CommandLine.Option(names = "--rounds", paramLabel = "N", description = "Rounds of each benchmark. Default: 30.")
    private int rounds = 30;

    @Override
    int run(Values values) throws IOException, InterruptedException {
        logOnlyWarnings();
        if (rounds < 1) {
            throw new InvalidValueException("--rounds must be at least 1.");
        }
        Bench bench = new Bench(
                Configuration.of(values, false).settings(), new ServerCommand(Main.class, values.asFlags()), rounds);
        BenchReport report = bench.run(only, System.err::println);
        System.out.println(json ? Json.pretty(report.asJson()) : report.asTable());
        return 0;
    }
}
