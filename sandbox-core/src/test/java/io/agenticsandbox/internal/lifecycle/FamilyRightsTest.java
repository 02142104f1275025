package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Random trees of spawns and deletions, on the real registry. No machine starts. */
class FamilyRightsTest {
    private static final List<String> PATTERNS = List.of(
            "a.test",
            "*.a.test",
            "x.a.test",
            "x.a.test:443",
            "b.test:22",
            "b.test:*",
            "b.test",
            "c.test",
            "db.test",
            "db.test:5432");
    private static final List<String> CAPABILITIES = List.of(
            "spawn_children",
            "network_external",
            "network_internal",
            "expose_ports",
            "messaging",
            "write_files",
            "secret:KEY");
    private static final FamilyLimits LIMITS =
            FamilyLimits.defaults().withSandboxes(7).withMemoryBytes(4L << 30).withDepth(3);
    private static final Settings SETTINGS = Settings.defaults()
            .withStateDir(Path.of("target"))
            .withFamily(LIMITS)
            .withProfiles(Map.of(
                    "wide",
                    SandboxOptions.defaults()
                            .withAllowedHosts(List.of("*.a.test"))
                            .withMemoryBytes(2L << 30)))
            .withNetwork(Network.defaults()
                    .withAllowedHosts(List.of("a.test", "*.a.test", "b.test:*", "db.test"))
                    .withRoutes(Map.of("db.test:5432", "127.0.0.1:1"))
                    .withSecrets(List.of(Network.Secret.of("KEY", "a.test", SecretValue.of("value")))));

    @Property(seed = "1", tries = 200)
    void noDescendantHasMoreThanAnAncestorAndNoFamilyMoreThanItsBudget(@ForAll long seed) {
        Random random = new Random(seed);
        SandboxService service =
                new SandboxService(SETTINGS, (MachineProvider) java.lang.reflect.Proxy.newProxyInstance(
                        getClass().getClassLoader(),
                        new Class<?>[] {MachineProvider.class},
                        (proxy, method, arguments) -> {
                            throw new AssertionError("nothing should start");
                        }));
        Registry registry = service.registry;
        Caller caller = Caller.of(SessionOptions.defaults(), registry);
        registry.add(new Births(service, caller).usual(SandboxOptions.defaults()));
        int born = 0;
        for (int step = 0; step < 80; step++) {
            SandboxRecord chosen =
                    registry.all().get(random.nextInt(registry.all().size()));
            try {
                if (chosen.parent != null && random.nextInt(6) == 0) {
                    registry.delete(chosen, "was deleted");
                } else if (random.nextInt(40) == 0) {
                    service.allow(List.of("c.test"));
                } else {
                    SandboxOptions wanted = wishes(random);
                    registry.add(new SandboxRecord(
                            service,
                            SandboxRecord.Birth.of(caller, chosen, Optional.empty()),
                            chosen.grant.handedDown().narrowedTo(wanted, service.offer),
                            wanted));
                    born++;
                }
            } catch (SandboxException refused) {
                assertThat(refused.code()).isIn(DENIED, QUOTA_EXCEEDED);
            }
            check(registry.all());
        }
        assertThat(born).as("refusing everything would pass too").isGreaterThan(2);
    }

    private static void check(List<SandboxRecord> all) {
        assertThat(all.size()).isLessThanOrEqualTo(LIMITS.sandboxes());
        assertThat(all.stream().mapToLong(record -> record.config.memoryBytes()).sum())
                .isLessThanOrEqualTo(LIMITS.memoryBytes());
        for (SandboxRecord record : all) {
            assertThat(record.lineage().count() - 1).isLessThanOrEqualTo(LIMITS.depth());
            if (record.parent != null) {
                assertThat(all).contains(record.parent);
                assertThat(powers(record.parent).containsAll(powers(record))).isTrue();
                assertThat(record.config.memoryBytes()).isLessThanOrEqualTo(record.parent.config.memoryBytes());
                assertThat(record.config.vcpu()).isLessThanOrEqualTo(record.parent.config.vcpu());
            }
        }
    }

    private static Set<Object> powers(SandboxRecord record) {
        Set<Object> powers =
                new HashSet<>(CAPABILITIES.stream().filter(record.rights::holds).toList());
        for (String host : List.of("a.test", "x.a.test", "y.a.test", "b.test", "c.test", "db.test")) {
            Stream.of(22, 443, 5432)
                    .map(port -> new Destination(host, port))
                    .filter(record.rights::reaches)
                    .forEach(powers::add);
        }
        return powers;
    }

    private static SandboxOptions wishes(Random random) {
        SandboxOptions options = SandboxOptions.defaults();
        options = random.nextInt(3) == 0
                ? options.withAllowedHosts(
                        PATTERNS.stream().filter(any -> random.nextInt(4) == 0).toList())
                : options;
        options = random.nextInt(3) == 0
                ? options.withCapabilities(CAPABILITIES.stream()
                        .filter(any -> random.nextBoolean())
                        .toList())
                : options;
        options = random.nextInt(2) == 0 ? options.withMemoryBytes(128L << 20 << random.nextInt(5)) : options;
        options = random.nextInt(4) == 0 ? options.withVcpu(1 + random.nextInt(3)) : options;
        return random.nextInt(10) == 0 ? options.withProfile("wide") : options;
    }
}
