package io.agenticsandbox.server.cli;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Host;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.Suggestions;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.AccessPolicy;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Manages the tenants' tokens in the state folder's database. A running server sees changes immediately. */
final class TokenCommands {
    private static final List<Option> SETTINGS = List.of(Option.STATE_DIR, Option.CONFIG);

    private TokenCommands() {}

    static CommandLine addTo(CommandLine group) {
        return group.addSubcommand("create", new Create().withSettings(SETTINGS))
                .addSubcommand("list", new Listing().withSettings(SETTINGS))
                .addSubcommand("revoke", new Revoke().withSettings(SETTINGS));
    }

    private static Tokens tokens(Values values) {
        return Host.with(ConfiguredCommand.stateSettings(values)).tokens();
    }

    @CommandLine.Command(description = "Create a token for a tenant and print it. It is shown only once.")
    private static final class Create extends ConfiguredCommand {
        @CommandLine.Parameters(paramLabel = "TENANT", description = "Tokens of one tenant see the same sandboxes.")
        private String name = "";

        @CommandLine.Option(
                names = "--profile",
                paramLabel = "NAME",
                description = "A profile from the config file that limits the tenant's sandboxes.")
        private @Nullable String profile;

        @CommandLine.Option(
                names = "--sandboxes",
                paramLabel = "N",
                description = "Maximum sandboxes, including stopped sandboxes.")
        private @Nullable Long sandboxes;

        @CommandLine.Option(
                names = "--total-memory",
                paramLabel = "SIZE",
                description = "Maximum total memory of the tenant's running sandboxes.")
        private @Nullable String memory;

        @CommandLine.Option(
                names = "--total-disk",
                paramLabel = "SIZE",
                description = "Maximum total size of disks and volumes.")
        private @Nullable String disk;

        @CommandLine.Option(names = "--rate", paramLabel = "N", description = "Maximum requests per second.")
        private @Nullable Long rate;

        @CommandLine.Option(
                names = "--e2b",
                description = "Print the token in the format that older E2B SDKs need. All APIs accept this format.")
        private boolean isForE2b;

        @Override
        int run(Values values) {
            if ((sandboxes != null && sandboxes < 0) || (rate != null && rate < 1)) {
                throw new InvalidValueException("--sandboxes must be at least 0, and --rate at least 1.");
            }
            if (profile != null && profile.isBlank()) {
                throw new InvalidValueException("--profile has no value. Give it one, or remove it.");
            }
            if (profile != null
                    && values.isGiven(Option.CONFIG)
                    && !values.profileNames().contains(profile)) {
                throw new InvalidValueException("The config has no profile " + quote(profile) + "."
                        + Suggestions.didYouMean(profile, values.profileNames()));
            }
            Tenant tenant = Tenant.named(name);
            tenant = profile == null ? tenant : tenant.withProfile(profile);
            tenant = sandboxes == null ? tenant : tenant.withMaxSandboxes(sandboxes);
            tenant =
                    memory == null ? tenant : tenant.withMaxMemoryBytes(Quantities.parseSize("--total-memory", memory));
            tenant = disk == null ? tenant : tenant.withMaxDiskBytes(Quantities.parseSize("--total-disk", disk));
            Tokens.Issued issued = tokens(values).create(rate == null ? tenant : tenant.withRequestsASecond(rate));
            System.err.println("Its id is " + issued.info().id() + ". The token cannot be shown again.");
            System.out.println(
                    isForE2b
                            ? AccessPolicy.inE2bForm(issued.secret().reveal())
                            : issued.secret().reveal());
            return 0;
        }
    }

    @CommandLine.Command(description = "List the tokens, without their secrets.")
    private static final class Listing extends ConfiguredCommand {
        @Override
        int run(Values values) {
            Table.print(
                    List.of("ID", "TENANT", "STATE", "PROFILE", "SANDBOXES", "MEMORY", "DISK", "RATE", "CREATED"),
                    tokens(values).list().stream()
                            .map(token -> {
                                Tenant tenant = token.tenant();
                                return List.of(
                                        token.id(),
                                        tenant.name(),
                                        token.revoked() ? "revoked" : "active",
                                        tenant.profile().orElse(""),
                                        tenant.maxSandboxes()
                                                .map(String::valueOf)
                                                .orElse(""),
                                        tenant.maxMemoryBytes()
                                                .map(Quantities::formatSize)
                                                .orElse(""),
                                        tenant.maxDiskBytes()
                                                .map(Quantities::formatSize)
                                                .orElse(""),
                                        tenant.requestsASecond()
                                                .map(String::valueOf)
                                                .orElse(""),
                                        token.createdAt()
                                                .truncatedTo(ChronoUnit.SECONDS)
                                                .toString());
                            })
                            .toList());
            return 0;
        }
    }

    @CommandLine.Command(description = "Revoke a token. The tenant's sandboxes and other data are kept.")
    private static final class Revoke extends ConfiguredCommand {
        @CommandLine.Parameters(paramLabel = "ID", description = "An id from `token list`.")
        private String id = "";

        @Override
        int run(Values values) {
            tokens(values).revoke(id);
            return 0;
        }
    }
}
