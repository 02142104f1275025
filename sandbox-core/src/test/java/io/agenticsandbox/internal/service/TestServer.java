package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Work;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.lifecycle.SandboxEvents;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import io.agenticsandbox.testing.FakeScheduler;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A durable service on a real database, with a fake runtime and clock. It can be restarted with other settings. */
final class TestServer implements AutoCloseable {
    final FakeRuntime runtime = new FakeRuntime();
    final FakeScheduler clock = new FakeScheduler();
    final Settings defaults;
    final Database database;
    SandboxService service;
    Session session;

    /** Runs before each commit of a sandbox's row. It may block or throw. */
    volatile Runnable beforeCommit = () -> {};

    TestServer(Path state) {
        this.defaults = Settings.defaults()
                .withStateDir(state)
                .withCacheDir(state.resolve("cache"))
                .withPool(0)
                .withDurable(true);
        this.database = new Database(state);
    }

    TestServer start() throws IOException {
        return start(defaults);
    }

    TestServer start(Settings settings) throws IOException {
        stop();
        Folders.createPrivate(settings.stateDir().resolve(SandboxEvents.FOLDER));
        service = new SandboxService(settings, new FakeMachineProvider(settings, runtime), clock, this::intercepted);
        session = service.session();
        return this;
    }

    void stop() {
        if (service != null) {
            service.close();
            service = null;
        }
    }

    Session sessionOf(Tenant tenant) {
        return service.session(SessionOptions.defaults().withTenant(tenant));
    }

    /** Takes a lease, and returns a session that has it. */
    Session lease(String name, Duration time) throws InterruptedException {
        return service.session(SessionOptions.defaults()
                .withLease(session.controls(name).lease(time).token()));
    }

    void create(String name) throws InterruptedException {
        create(name, SandboxOptions.defaults());
    }

    String create(String name, SandboxOptions options) throws InterruptedException {
        try (Sandbox sandbox = session.create(options.withName(name))) {
            return sandbox.id();
        }
    }

    void spawn(String parent, String child) throws InterruptedException {
        try (Sandbox held = session.acquire(Target.existing(parent))) {
            held.spawn(SandboxOptions.defaults().withName(child)).close();
        }
    }

    /** Requires an answer from that very sandbox, and returns the notices. */
    static List<String> call(Session session, String name) throws InterruptedException {
        try (Sandbox sandbox = session.acquire(Target.existing(name))) {
            assertThat(sandbox.run(Work.shell("hello")).stdout()).isEqualTo(sandbox.id() + " hello");
            return sandbox.notices();
        }
    }

    State stateOf(String name) throws InterruptedException {
        return session.controls(name).info().state();
    }

    List<String> names() {
        return session.list(Map.of()).stream()
                .map(info -> info.name().orElse(""))
                .toList();
    }

    SandboxStatus statusOf(String name) throws InterruptedException {
        return service.lifecycle
                .recovery()
                .find(Owner.OPERATOR, name)
                .orElseThrow()
                .status();
    }

    /** Makes SQLite refuse these statements on the sandboxes' table, as on a full disk. */
    void refuse(String... statements) {
        for (String statement : statements) {
            database.update("CREATE TRIGGER full_" + statement + " BEFORE " + statement
                    + " ON sandboxes BEGIN SELECT RAISE(ABORT, 'no room'); END");
        }
    }

    void refuseNothing() {
        database.column("SELECT name FROM sqlite_master WHERE type = 'trigger'")
                .forEach(name -> database.update("DROP TRIGGER " + name));
    }

    @Override
    public void close() {
        refuseNothing();
        stop();
        database.close();
        assertThat(runtime.misuses()).isEmpty();
    }

    private SandboxStore intercepted(SandboxStore store) {
        return (SandboxStore) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {SandboxStore.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("commit")) {
                        beforeCommit.run();
                    }
                    try {
                        return method.invoke(store, arguments);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }
}
