package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Registry;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxFactory;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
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
    void noDescendantHasMoreThanAnAncestorAndNoFamilyMoreThanItsBudget(@ForAll long seed) throws InterruptedException {
        Random random = new Random(seed);
        SandboxService service = new SandboxService(SETTINGS, (MachineProvider) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {MachineProvider.class}, (proxy, method, arguments) -> {
                    assertThat(method.getName()).as("nothing should start").isIn("resolve", "pin", "expectTake");
                    return ((MachineConfig) arguments[0]).on(RuntimeKind.BUBBLEWRAP);
                }));
        Registry registry = service.lifecycle.registry();
        SandboxFactory factory = service.lifecycle.factory();
        Caller caller = service.callerOf(SessionOptions.defaults());
        List<SandboxController> all =
                new ArrayList<>(List.of(factory.add(factory.implicit(caller, SandboxOptions.defaults()))));
        int spawned = 0;
        for (int step = 0; step < 80; step++) {
            SandboxController chosen = all.get(random.nextInt(all.size()));
            try {
                if (chosen.parent() != null && random.nextInt(6) == 0) {
                    chosen.delete(Actor.SERVER, "was deleted");
                    all.removeIf(SandboxController::isDeleted);
                } else if (random.nextInt(40) == 0) {
                    service.allow(List.of("c.test"));
                } else {
                    SandboxOptions wanted = wishes(random);
                    all.add(factory.add(factory.build(
                            caller,
                            chosen,
                            chosen.grant().handedDown().narrowedTo(wanted, service.env.policy()),
                            wanted,
                            null,
                            false)));
                    spawned++;
                }
            } catch (SandboxException refused) {
                assertThat(refused.code()).isIn(DENIED, QUOTA_EXCEEDED);
            }
            check(registry.all().toList());
        }
        assertThat(spawned).as("refusing everything would pass too").isGreaterThan(2);
    }

    private static void check(List<SandboxController> all) {
        assertThat(all.size()).isLessThanOrEqualTo(LIMITS.sandboxes());
        assertThat(all.stream()
                        .mapToLong(sandbox -> sandbox.config().memoryBytes())
                        .sum())
                .isLessThanOrEqualTo(LIMITS.memoryBytes());
        for (SandboxController sandbox : all) {
            assertThat(sandbox.lineage().count() - 1).isLessThanOrEqualTo(LIMITS.depth());
            if (sandbox.parent() != null) {
                assertThat(all).contains(sandbox.parent());
                assertThat(powers(sandbox.parent()).containsAll(powers(sandbox)))
                        .isTrue();
                assertThat(sandbox.config().memoryBytes())
                        .isLessThanOrEqualTo(sandbox.parent().config().memoryBytes());
                assertThat(sandbox.config().vcpu())
                        .isLessThanOrEqualTo(sandbox.parent().config().vcpu());
            }
        }
    }

    private static Set<Object> powers(SandboxController sandbox) {
        Set<Object> powers = new HashSet<>(
                CAPABILITIES.stream().filter(sandbox.rights()::holds).toList());
        for (String host : List.of("a.test", "x.a.test", "y.a.test", "b.test", "c.test", "db.test")) {
            Stream.of(22, 443, 5432)
                    .map(port -> new Destination(host, port))
                    .filter(sandbox.rights()::reaches)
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
