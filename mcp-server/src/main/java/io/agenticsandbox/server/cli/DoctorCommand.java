package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;

@CommandLine.Command(description = "Show which runtimes work here, why others do not, and which limits are enforced.")
final class DoctorCommand extends ConfiguredCommand {
    @CommandLine.Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    int run(Values values) throws InterruptedException {
        logOnlyWarnings();
        Host host = Host.with(Configuration.of(values, false).settings());
        List<RuntimeReport> reports = host.diagnose();
        Optional<String> chosen = chosen(host);
        if (json) {
            List<JsonObject> runtimes =
                    reports.stream().map(DoctorCommand::asJson).toList();
            System.out.println(Json.pretty(
                    new JsonObject().put("chosen", chosen.orElse(null)).put("runtimes", runtimes)));
        } else {
            reports.forEach(DoctorCommand::print);
            System.out.println(chosen.map(name -> "Sandboxes will run on " + name + ".")
                    .orElse("No runtime that the settings allow works here."));
        }
        return chosen.isPresent() ? 0 : 1;
    }

    private static Optional<String> chosen(Host host) throws InterruptedException {
        try {
            return Optional.of(host.chooseRuntime().runtime().label());
        } catch (SandboxException noneWorks) {
            return Optional.empty();
        }
    }

    private static JsonObject asJson(RuntimeReport report) {
        return new JsonObject()
                .put("runtime", report.runtime().label())
                .put("usable", report.usable())
                .put("isolation", report.isolation().label())
                .put("detail", report.detail())
                .put("remedy", report.remedy())
                .put("limits", report.limits());
    }

    private static void print(RuntimeReport report) {
        System.out.println(report.runtime().label() + ": " + (report.usable() ? "usable" : "not usable") + "\n  "
                + report.detail());
        report.limits().forEach((limit, how) -> System.out.println("  " + limit + " limit: " + how));
        System.out.println(report.remedy().isEmpty() ? "" : "  " + report.remedy() + "\n");
    }
}
