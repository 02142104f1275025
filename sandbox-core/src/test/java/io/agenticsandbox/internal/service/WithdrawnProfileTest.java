package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WithdrawnProfileTest {
    private static final Map<String, SandboxOptions> PROFILES = Map.of("small", SandboxOptions.defaults());
    private static final SessionOptions BILLING =
            SessionOptions.defaults().withTenant(Tenant.named("billing").withProfile("small"));

    @TempDir
    Path state;

    private final FakeRuntime runtime = new FakeRuntime();

    @Test
    void itsSandboxesWaitForItsReturnAndHarmNoOthers() throws Exception {
        try (SandboxService service = serverWith(PROFILES)) {
            service.session(BILLING).acquire(Target.of("theirs")).close();
            service.session().acquire(Target.of("ours")).close();
        }
        try (SandboxService service = serverWith(Map.of())) {
            assertThat(namesIn(service.session())).containsExactly("ours");
            assertThatThrownBy(() -> service.session(BILLING).controls("theirs"))
                    .hasMessageContaining("no profile");
        }
        try (SandboxService service = serverWith(PROFILES)) {
            assertThat(namesIn(service.session(BILLING))).containsExactly("theirs");
        }
    }

    private SandboxService serverWith(Map<String, SandboxOptions> profiles) throws Exception {
        Settings settings = Settings.defaults()
                .withStateDir(state)
                .withCacheDir(state.resolve("cache"))
                .withPool(0)
                .withDurable(true)
                .withProfiles(profiles);
        return new SandboxService(settings, new FakeMachineProvider(settings, runtime));
    }

    private static List<String> namesIn(Session session) {
        return session.list(Map.of()).stream()
                .map(info -> info.name().orElseThrow())
                .toList();
    }
}
