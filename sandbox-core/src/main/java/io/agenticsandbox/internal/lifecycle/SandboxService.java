package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Event;
import io.agenticsandbox.InnerService;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.agent.files.HostFiles;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StoredTokens;
import io.agenticsandbox.internal.events.EventBus;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.events.WebhookCatalog;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.admission.RequestRates;
import io.agenticsandbox.internal.lifecycle.admission.ServerPolicy;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Removals;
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
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The sandboxes of one server, and what its sessions share. */
public final class SandboxService implements Sandboxes {
    private static final Logger LOG = LoggerFactory.getLogger(SandboxService.class);

    /** A client waits for its list of tools, and the chores would compete with that. An early call does them itself. */
    private static final Duration HANDSHAKE_FIRST = Duration.ofMillis(60);

    final Settings settings;
    final MachineProvider provider;
    final Registry registry;
    final Deadlines deadlines;
    final HostFiles hostFiles;
    final Gateway gateway;
    final Database database;
    final Keeper keeper;
    final EventBus eventBus;
    final VolumeCatalog volumes;
    final ImageCatalog images;
    final ServerPolicy offer;
    final WebhookCatalog webhooks;
    final @Nullable Project project;
    /** The idempotency keys of launches at work. The registry's lock guards it. */
    final Set<Registry.Key> keysInUse = new HashSet<>();

    private final RequestRates rates = new RequestRates(System::nanoTime);
    private final List<Closeable> attachments = new CopyOnWriteArrayList<>();
    private final List<Thread> chores = new CopyOnWriteArrayList<>();
    private volatile boolean draining;
    private volatile boolean closed;

    public SandboxService(Settings settings, MachineProvider provider) {
        Mounts.check(settings.files().mounts());
        Checks.env(settings.env());
        this.settings = settings;
        this.provider = provider;
        this.registry = new Registry(this);
        this.deadlines = new Deadlines(this);
        this.gateway = new Gateway(settings);
        this.database = new Database(
                settings.stateDir(), () -> Optional.of(provider.folder().path()));
        this.keeper = new Keeper(this);
        this.eventBus = new EventBus(settings);
        this.volumes = new VolumeCatalog(this);
        this.images = new ImageCatalog(settings, provider, gateway, database, eventBus);
        this.offer = new ServerPolicy(settings, gateway.rights(), images);
        this.webhooks = new WebhookCatalog(database, gateway.upstreams(), eventBus);
        this.hostFiles = new HostFiles(settings);
        this.project = settings.files()
                .workspace()
                .map(folder -> new Project(folder, settings))
                .orElse(null);
        settings.profiles()
                .values()
                .forEach(profile -> Grant.of(Tenant.OPERATOR, offer).narrowedTo(profile, offer));
    }

    /** Only a shared server's database is opened before this returns, so that one which cannot be used stops it. */
    public void start() {
        MachineConfig usual = MachineConfig.defaultOf(settings);
        inBackground(() -> warm(usual, settings.pool()));
        settings.imagePools()
                .forEach((image, count) ->
                        inBackground(() -> warm(usual.withImage(Recipes.imageNamed(image, settings)), count)));
        if (settings.durable()) {
            provider.folder();
            webhooks.resume();
            try {
                Folders.createPrivate(settings.stateDir().resolve(SandboxEvents.FOLDER));
            } catch (IOException e) {
                throw StartedMachine.notStarted(e);
            }
        }
        inBackground(() -> {
            keeper.recallAll();
            keeper.tidy();
        });
        settings.healthInterval().ifPresent(interval -> inBackground(() -> new Health(this).checkEvery(interval)));
    }

    @Override
    public Session session(SessionOptions options) {
        return new CallerSession(this, options);
    }

    /** The ids of the sandboxes with this id or name, of any tenant. */
    public List<String> find(String reference) {
        return registry.all().stream()
                .filter(record -> reference.equals(record.id) || reference.equals(record.name))
                .map(record -> record.id)
                .toList();
    }

    /** A shell for the operator, whose input is in TerminalInput's format. */
    public int shell(String id, String type, InputStream input, OutputStream screen) throws InterruptedException {
        SandboxRecord record = registry.locked(() -> registry.hold(
                registry.withId(id).orElseThrow(() -> new SandboxException(NOT_FOUND, "The sandbox has ended."))));
        try (Hold hold = Hold.open(this, record)) {
            return record.events.call(
                    Caller.of(SessionOptions.defaults(), registry),
                    "shell",
                    "",
                    () -> TerminalInput.runShell(hold.running().agent(), type, input, screen));
        }
    }

    /** Gives its id. */
    public String buildDefaultImage(Consumer<String> progress) throws InterruptedException {
        images.buildNow(settings.image(), progress);
        return settings.image();
    }

    @Override
    public void allow(List<String> hosts) {
        gateway.rights().allow(HostPattern.parse(hosts));
    }

    @Override
    public void serveInside(InnerService service) {
        gateway.serveInside(service);
    }

    @Override
    public Tokens tokens() {
        return new StoredTokens(database);
    }

    @Override
    public Tenant tenantOf(SessionOptions caller) {
        return Caller.of(caller, registry).tenant();
    }

    @Override
    public void countRequest(SessionOptions caller) {
        rates.count(tenantOf(caller));
    }

    @Override
    public void listen(Consumer<Event> listener) {
        eventBus.listen((owner, event) -> listener.accept(event));
    }

    /** Measured side by side, since each may be a request to an engine. */
    @Override
    public Statistics statistics() throws InterruptedException {
        Map<SandboxRecord, Future<Optional<Usage>>> usages = new LinkedHashMap<>();
        registry.all()
                .forEach(record -> usages.put(record, Threads.inBackground(() -> RecordControls.usageOf(record))));
        List<Statistics.Entry> entries = new ArrayList<>();
        for (Map.Entry<SandboxRecord, Future<Optional<Usage>>> measured : usages.entrySet()) {
            SandboxRecord record = measured.getKey();
            try {
                Optional<Usage> usage = measured.getValue().get();
                runtimeOf(record)
                        .ifPresent(runtime -> entries.add(
                                new Statistics.Entry(record.owner.tenant(), record.info(runtime, provider), usage)));
            } catch (ExecutionException e) {
                throw Threads.failureOf(e);
            }
        }
        return new Statistics(provider.kind(), entries, provider.pools());
    }

    @Override
    public void setDraining(boolean value) {
        draining = value;
    }

    @Override
    public boolean isDraining() {
        return draining;
    }

    @Override
    public int awaitCalls(Duration timeout) throws InterruptedException {
        registry.await(() -> calls() == 0, timeout);
        return calls();
    }

    public void closeWith(Closeable attachment) {
        attachments.add(attachment);
    }

    @Override
    public void close() {
        closed = true;
        chores.forEach(Thread::interrupt);
        attachments.forEach(Duplex::closeQuietly);
        images.close();
        registry.close();
        Removals.awaitThoseInBackground();
        eventBus.close();
        webhooks.close();
        provider.close();
        database.close();
    }

    Optional<RuntimeKind> runtimeOf(SandboxRecord record) {
        return Optional.ofNullable(record.config.runtime()).or(provider::kind);
    }

    /** Waits for its runtime and its image, or says what is missing. */
    void prepare(SandboxRecord record) throws InterruptedException {
        RuntimeKind own = record.config.runtime();
        settings.runtime()
                .filter(named -> own != null && own.isolation().compareTo(named.isolation()) < 0)
                .ifPresent(named -> {
                    throw new SandboxException(
                            DENIED,
                            "The sandbox was made on " + requireNonNull(own).label()
                                    + ", which isolates less than the server's --runtime " + named.label()
                                    + ". Delete it, or fetch its files with a server on its own runtime.");
                });
        images.await(record.config.image(), record.rights);
        provider.prepare(record.config);
    }

    /** Stores and announces a new state. */
    void enter(SandboxRecord record, SandboxInfo.State state, EventDetails details) {
        // A first start has stored all that a later server needs.
        boolean isStored = state == SandboxInfo.State.RUNNING && record.state == SandboxInfo.State.CREATING;
        record.error = details instanceof EventDetails.SandboxFailed failed ? failed.error() : null;
        record.stateSince = Instant.now();
        registry.change(() -> record.state = state);
        if (!isStored) {
            keeper.saveIfPossible(record);
        }
        record.events.event(details);
    }

    void failed(SandboxRecord record, SandboxException failure) {
        String error = failure.code().label() + ": " + failure.getMessage();
        if (record.ending == null && record.instance.running().isEmpty() && !error.equals(record.error)) {
            enter(record, SandboxInfo.State.FAILED, new EventDetails.SandboxFailed(error));
        }
    }

    /** Stops its machine, if it has one. The caller holds the instance's lock. The reason completes "The sandbox …". */
    void stop(SandboxRecord record, String reason) {
        record.instance.stop(reason);
        record.machineStart = null;
        registry.change(() -> {
            registry.freeSlot(record);
            deadlines.cancel(record);
            deadlines.watchIdle(record);
        });
        SandboxInfo.State state =
                record.instance.suspension == null ? SandboxInfo.State.STOPPED : SandboxInfo.State.SUSPENDED;
        if (record.state != state) {
            enter(
                    record,
                    state,
                    state == SandboxInfo.State.STOPPED
                            ? new EventDetails.SandboxStopped("It " + reason + ".")
                            : new EventDetails.SandboxSuspended("It " + reason + "."));
        }
    }

    void stopTree(SandboxRecord head, String reason) {
        for (SandboxRecord record : registry.locked(() -> head.tree().toList())) {
            record.instance.lock.lock();
            try {
                stop(record, record.equals(head) ? reason : "was stopped when an ancestor " + reason);
            } finally {
                record.instance.lock.unlock();
            }
        }
    }

    private int calls() {
        return registry.locked(() -> registry.all().stream()
                .mapToInt(record -> record.users - (record.watched ? 1 : 0))
                .sum());
    }

    private void warm(MachineConfig config, int count) throws InterruptedException {
        provider.resolve(config);
        images.buildNow(config.image(), line -> {});
        provider.warm(config, count);
    }

    private void inBackground(Threads.Step chore) {
        chores.add(Thread.startVirtualThread(() -> {
            try {
                Thread.sleep(settings.durable() ? Duration.ZERO : HANDSHAKE_FIRST);
                chore.run();
            } catch (SandboxException | IOException e) {
                if (!closed) {
                    LOG.warn("{}", e.getMessage());
                }
            } catch (InterruptedException closing) {
                // Nothing is needed any more.
            }
        }));
    }
}
