package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.bench.Bench;
import io.agenticsandbox.server.bench.BenchReport;
import io.agenticsandbox.server.client.ServerCommand;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

@CommandLine.Command(description = "Benchmark calls through a real MCP client and compare them with baselines.")
final class BenchCommand extends ConfiguredCommand {
    @CommandLine.Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @CommandLine.Option(
            names = "--only",
            paramLabel = "TEXT",
            description = "Run only benchmarks whose name contains this text. Separate alternatives with |.")
    private String only = "";

    @CommandLine.Option(
            names = "--peers",
            paramLabel = "DIR",
            description = "The folder where other sandbox products are installed, to benchmark them too.")
    private @Nullable Path peers;

    @CommandLine.Option(names = "--chart", paramLabel = "FILE", description = "Also write the ratios as an SVG chart.")
    private @Nullable Path chart;

    @CommandLine.Option(names = "--rounds", paramLabel = "N", description = "Rounds of each benchmark. Default: 30.")
    private int rounds = 30;

    @Override
    int run(Values values) throws IOException, InterruptedException {
        logOnlyWarnings();
        if (rounds < 1) {
            throw new InvalidValueException("--rounds must be at least 1.");
        }
        Bench bench = new Bench(
                Configuration.of(values, false).settings(),
                // Start the server with the launcher's JIT setting for stdio. This client itself keeps the optimising
                // compiler.
                new ServerCommand(Main.class, values.asFlags()).withJavaOption("-XX:TieredStopAtLevel=1"),
                rounds,
                Optional.ofNullable(peers));
        BenchReport report = bench.run(only, System.err::println);
        System.out.println(json ? Json.pretty(report.asJson()) : report.asTable());
        if (chart != null) {
            Files.writeString(chart, report.asChart());
        }
        return 0;
    }
}
