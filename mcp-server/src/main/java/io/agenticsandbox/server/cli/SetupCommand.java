package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import picocli.CommandLine;

@CommandLine.Command(
        description = "Set up a KVM host: download and verify Firecracker, build the image, and boot a test VM.")
final class SetupCommand extends ConfiguredCommand {
    @Override
    int run(Values values) throws InterruptedException {
        logOnlyWarnings();
        Settings settings = Configuration.of(values, false)
                .settings()
                .withRuntime(RuntimeKind.FIRECRACKER)
                .withPool(0);
        Host host = Host.with(settings);
        if (settings.vm().firecrackerDir().isEmpty()) {
            host.installFirecracker(System.err::println);
        }
        RuntimeReport report = host.chooseRuntime();
        host.buildImage(ImageBuilder.AUTO, System.err::println);
        try (Sandbox sandbox = openUntilExit(settings).session().acquire(Target.EPHEMERAL)) {
            String kernel = sandbox.run(Work.shell("uname -r")).stdout().strip();
            System.out.println(report.detail() + " runs Linux " + kernel + ". " + report.remedy());
        }
        return 0;
    }
}
