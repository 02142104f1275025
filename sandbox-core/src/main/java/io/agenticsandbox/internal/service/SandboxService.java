package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Administration;
import io.agenticsandbox.Event;
import io.agenticsandbox.InnerService;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.agent.files.HostFiles;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StoredTokens;
import io.agenticsandbox.internal.events.EventBus;
import io.agenticsandbox.internal.events.WebhookCatalog;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.gateway.SecretStore;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Environment;
import io.agenticsandbox.internal.lifecycle.Lifecycle;
import io.agenticsandbox.internal.lifecycle.Recovery;
import io.agenticsandbox.internal.lifecycle.Registry;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxEvents;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.lifecycle.SandboxLister;
import io.agenticsandbox.internal.lifecycle.UsageMeter;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.admission.RequestRates;
import io.agenticsandbox.internal.lifecycle.admission.ServerPolicy;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.lifecycle.store.SqliteSandboxStore;
import io.agenticsandbox.internal.os.ChangeSignal;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.Scheduler;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Project;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The sandboxes of one server, and what its sessions share. */
public final class SandboxService implements Sandboxes {
    private static final Logger LOG = LoggerFactory.getLogger(SandboxService.class);

    /** Delays background work, which would slow the tool list that the client is waiting for. */
    private static final Duration STDIO_START_DELAY = Duration.ofMillis(60);

    /** Reading every log's name takes long with many sandboxes, and would compete with the first requests. */
    private static final Duration LOG_CLEANUP_DELAY = Duration.ofSeconds(2);

    private static final Duration TAKEOVER_INTERVAL = Duration.ofSeconds(5);
    private static final Duration MAX_EXPIRY_INTERVAL = Duration.ofMinutes(1);

    final Environment env;
    final Lifecycle lifecycle;
    final HostFiles hostFiles;
    final WebhookCatalog webhooks;
    final SecretStore secrets;

    private final Settings settings;
    private final MachineProvider provider;
    private final Database database;
    private final ImageCatalog images;
    private final Registry registry;
    private final RequestRates rates = new RequestRates(System::nanoTime);
    private final List<Closeable> attachments = new CopyOnWriteArrayList<>();
    private final List<Thread> tasks = new CopyOnWriteArrayList<>();
    private volatile boolean isClosed;

    public SandboxService(Settings settings, MachineProvider provider) {
        this(settings, provider, Scheduler.system(), UnaryOperator.identity());
    }

    /** Tests pass a clock of their own, and wrap the store to make it fail. */
    SandboxService(
            Settings settings, MachineProvider provider, Scheduler scheduler, UnaryOperator<SandboxStore> decorator) {
        Mounts.check(settings.files().mounts());
        Checks.env(settings.env());
        this.settings = settings;
        this.provider = provider;

        EventBus eventBus = new EventBus(settings);
        this.database = new Database(
                settings.stateDir(), () -> Optional.of(provider.folder().path()));
        this.secrets = new SecretStore(database, settings);
        Gateway gateway = new Gateway(settings, secrets);
        this.images = new ImageCatalog(settings, provider, gateway, database, eventBus);
        this.webhooks = new WebhookCatalog(database, gateway.upstreams(), eventBus);
        this.hostFiles = new HostFiles(settings);
        ServerPolicy policy = new ServerPolicy(settings, gateway.rights(), images);
        Project project = settings.files()
                .workspace()
                .map(folder -> new Project(folder, settings))
                .orElse(null);
        this.env = new Environment(settings, provider, gateway, eventBus, policy, project, scheduler);
        this.lifecycle = Lifecycle.of(env, database, decorator);
        this.registry = lifecycle.registry();
        settings.profiles()
                .values()
                .forEach(profile -> Grant.of(Tenant.OPERATOR, policy).narrowedTo(profile, policy));
    }

    /**
     * Starts the background tasks. Only a shared server's database is opened before this returns, so that an unusable
     * database stops the server.
     */
    public void start() {
        MachineConfig defaults = MachineConfig.defaultOf(settings);
        inBackground(() -> warm(defaults, settings.pool()));
        settings.imagePools()
                .forEach((image, count) ->
                        inBackground(() -> warm(defaults.withImage(Recipes.imageNamed(image, settings)), count)));
        if (settings.durable()) {
            startShared();
        }
        inBackground(() -> {
            lifecycle.cleaner().eraseAbandoned();
            env.scheduler().sleep(LOG_CLEANUP_DELAY);
            lifecycle.cleaner().deleteOrphanLogs();
        });
        settings.healthInterval().ifPresent(interval -> repeat(interval, lifecycle.health()::checkAll));
    }

    @Override
    public Session session(SessionOptions options) {
        return new CallerSession(this, options);
    }

    /** The ids of the sandboxes with this id or name, of any tenant. */
    public List<String> find(String reference) throws InterruptedException {
        if (settings.durable()) {
            lifecycle.recovery().loadAllNamed(reference);
        }
        return registry.all()
                .filter(sandbox -> reference.equals(sandbox.id())
                        || reference.equals(sandbox.spec().name()))
                .map(SandboxController::id)
                .toList();
    }

    /** A shell for the operator, whose input is in TerminalInput's format. */
    public int shell(String id, String type, InputStream input, OutputStream screen) throws InterruptedException {
        SandboxController sandbox =
                registry.withId(id).orElseThrow(() -> new SandboxException(NOT_FOUND, "The sandbox has ended."));
        try (SandboxHandle handle = lifecycle.starter().open(sandbox.hold())) {
            return sandbox.events()
                    .call(
                            callerOf(SessionOptions.defaults()),
                            "shell",
                            "",
                            () -> TerminalInput.runShell(handle.running().agent(), type, input, screen));
        }
    }

    /** Builds the default image, and returns its id. */
    public String buildDefaultImage(Consumer<String> progress) throws InterruptedException {
        images.buildNow(settings.image(), progress);
        return settings.image();
    }

    @Override
    public void allow(List<String> hosts) {
        env.gateway().rights().allow(HostPattern.parse(hosts));
    }

    @Override
    public void serveInside(InnerService service) {
        env.gateway().serveInside(service);
    }

    @Override
    public Tokens tokens() {
        return new StoredTokens(database);
    }

    @Override
    public Administration administration() {
        return new OperatorControls(this);
    }

    @Override
    public Tenant tenantOf(SessionOptions caller) {
        return callerOf(caller).tenant();
    }

    @Override
    public void countRequest(SessionOptions caller) {
        rates.count(tenantOf(caller));
    }

    @Override
    public void listen(Consumer<Event> listener) {
        env.eventBus().listen((owner, event) -> listener.accept(event));
    }

    /** Measures machines concurrently, because each measurement may be a request to an engine. */
    @Override
    public Statistics statistics() throws InterruptedException {
        List<Future<Statistics.Entry>> measuring = new ArrayList<>();
        for (SandboxLister.Listed one : lifecycle.lister().all()) {
            String tenant = one.spec().tenant().name();
            SandboxController sandbox = one.controller().orElse(null);
            if (sandbox != null) {
                measuring.add(Threads.inBackground(() -> new Statistics.Entry(tenant, one.info(), sandbox.usage())));
            } else if (settings.durable()) {
                measuring.add(
                        CompletableFuture.completedFuture(new Statistics.Entry(tenant, one.info(), Optional.empty())));
            }
        }
        List<Statistics.Entry> entries = new ArrayList<>();
        for (Future<Statistics.Entry> entry : measuring) {
            try {
                entries.add(entry.get());
            } catch (ExecutionException e) {
                throw Threads.failureOf(e);
            }
        }
        return new Statistics(provider.kind(), entries, provider.pools());
    }

    @Override
    public void setDraining(boolean value) {
        registry.setDraining(value);
    }

    @Override
    public boolean isDraining() {
        return registry.isDraining();
    }

    @Override
    public boolean isReady() {
        return !isClosed && database.isHealthy();
    }

    @Override
    public int awaitCalls(Duration timeout) throws InterruptedException {
        new ChangeSignal().await(() -> registry.calls() == 0, timeout);
        return registry.calls();
    }

    public void closeWith(Closeable attachment) {
        attachments.add(attachment);
    }

    @Override
    public void close() {
        isClosed = true;
        tasks.forEach(Thread::interrupt);
        attachments.forEach(Duplex::closeQuietly);
        images.close();
        lifecycle.shutDown();
        try {
            lifecycle.meter().flush();
        } catch (SandboxException e) {
            LOG.warn("The latest usage was not stored: {}", e.getMessage());
        }
        Removals.awaitThoseInBackground();
        env.eventBus().close();
        webhooks.close();
        provider.close();
        database.close();
    }

    Caller callerOf(SessionOptions options) {
        return Caller.of(options, registry, env.scheduler());
    }

    private void startShared() {
        provider.folder();
        webhooks.resume();
        secrets.refreshOwners();
        try {
            Folders.createPrivate(settings.stateDir().resolve(SandboxEvents.FOLDER));
        } catch (IOException e) {
            throw StartedMachine.notStarted(e);
        }
        inBackground(SqliteSandboxStore::warmUp);
        Recovery recovery = lifecycle.recovery();
        repeat(TAKEOVER_INTERVAL, recovery::loadActive);
        repeat(TAKEOVER_INTERVAL, secrets::refreshOwners);
        inBackground(() -> {
            env.scheduler().sleep(UsageMeter.INTERVAL);
            repeat(UsageMeter.INTERVAL, lifecycle.meter()::sampleAll);
        });
        settings.retain()
                .ifPresent(time -> repeat(
                        Collections.min(List.of(time, MAX_EXPIRY_INTERVAL)), () -> recovery.loadUnusedFor(time)));
    }

    private void warm(MachineConfig config, int count) throws InterruptedException {
        provider.resolve(config);
        images.buildNow(config.image(), line -> {});
        provider.warm(config, count);
    }

    /** Runs the task now and after each interval, also if it fails. */
    private void repeat(Duration interval, Threads.Step task) {
        inBackground(() -> {
            while (!isClosed) {
                logFailureOf(task);
                env.scheduler().sleep(interval);
            }
        });
    }

    private void inBackground(Threads.Step task) {
        tasks.add(Thread.startVirtualThread(() -> {
            try {
                if (!settings.durable()) {
                    env.scheduler().sleep(STDIO_START_DELAY);
                }
                logFailureOf(task);
            } catch (InterruptedException closing) {
                // The server is closing, so the task is no longer needed.
            }
        }));
    }

    private void logFailureOf(Threads.Step task) throws InterruptedException {
        try {
            task.run();
        } catch (SandboxException | IOException e) {
            if (!isClosed) {
                LOG.warn("{}", e.getMessage());
            }
        }
    }
}
