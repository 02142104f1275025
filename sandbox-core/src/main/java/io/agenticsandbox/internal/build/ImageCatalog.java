package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Feed;
import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Images;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.events.EventBus;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.events.QueuedFeed;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.image.ExternalImages;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.JsonRecords;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tracks built images and their owners. The recipe is the stored record, and its image is only a cache. */
public final class ImageCatalog {
    private static final Logger LOG = LoggerFactory.getLogger(ImageCatalog.class);
    private static final int BUILDS_AT_ONCE = 2;

    /** Saves a sandbox's files into a folder, which lasts while the consumer runs. */
    public interface SandboxSaver {
        Images.Info save(String sandbox, StateConsumer consumer) throws InterruptedException;
    }

    /** Makes an image of a sandbox's saved files. */
    public interface StateConsumer {
        Images.Info accept(MachineConfig config, Path state) throws IOException, InterruptedException;
    }

    private record Entry(String id, String tenant, ImageRecipe recipe, Instant createdAt) {}

    private record Row(String id, String tenant, String recipe, Instant createdAt) {
        Entry toEntry() {
            return new Entry(
                    id, tenant, Recipes.of(JsonObject.of(JsonRecords.readStored(recipe, Object.class))), createdAt);
        }
    }

    private final Settings settings;
    private final MachineProvider provider;
    private final Gateway gateway;
    private final Database database;
    private final EventBus eventBus;
    private final RecipeRunner recipeRunner;
    private final SavedSandboxes saved;
    private final Map<String, Entry> named = new HashMap<>();
    private final Map<String, Build> builds = new ConcurrentHashMap<>();
    private final Set<Thread> builders = ConcurrentHashMap.newKeySet();
    private final Semaphore room = new Semaphore(BUILDS_AT_ONCE, true);

    public ImageCatalog(
            Settings settings, MachineProvider provider, Gateway gateway, Database database, EventBus eventBus) {
        this.settings = settings;
        this.provider = provider;
        this.gateway = gateway;
        this.database = database;
        this.eventBus = eventBus;
        this.recipeRunner = new RecipeRunner(settings, provider, gateway);
        this.saved = new SavedSandboxes(settings.stateDir());
        settings.images().values().forEach(recipe -> {
            ImageRecipe flat = Recipes.flattened(recipe, settings);
            Recipes.check(flat);
            named.put(Recipes.idOf("", flat), new Entry(Recipes.idOf("", flat), "", flat, Instant.now()));
        });
    }

    /** Resolves an image name, if the tenant may use that image. */
    public String permitted(String name, String tenant) {
        String image = Recipes.imageNamed(name, settings);
        if (named.containsKey(image)
                || image.equals(Settings.BASE_IMAGE)
                || image.equals(settings.image())
                || settings.allowedImages().contains(image)
                || (!Image.isOwn(image)
                        && settings.allowedImages().stream()
                                .anyMatch(pattern -> ExternalImages.matches(pattern, image)))) {
            return image;
        }
        if (Recipes.isBuilt(image)) {
            return owned(image, tenant).id();
        }
        throw new SandboxException(
                DENIED, "The image " + quote(name) + " is not allowed. Ask the operator to add it with --allow-image.");
    }

    /** A tenant's own image may hold files that its sandboxes are not to see. */
    public boolean isPrivate(String image) {
        return Recipes.isBuilt(image) && !named.containsKey(image);
    }

    /** Builds an image again if the cache has lost it, and waits a while for that. */
    public void await(String image, Rights rights) throws InterruptedException {
        if (Recipes.isBuilt(image) && !recipeRunner.has(image)) {
            Entry entry = find(image).orElseThrow(() -> missing(image));
            Build last = builds.get(image);
            // A failed build is retried only by an explicit build request.
            (last != null && last.failure.getNow(Optional.empty()).isPresent() && isPrivate(image)
                            ? last
                            : start(entry, rights))
                    .await(settings.queueTimeout());
        }
    }

    /** Like {@link #await}, but waits until the build ends and reports its progress. */
    public void buildNow(String image, Consumer<String> progress) throws InterruptedException {
        if (Recipes.isBuilt(image) && !recipeRunner.has(image)) {
            Build build = start(find(image).orElseThrow(), gateway.rights());
            try (Feed log = build.log.read(Instant.EPOCH, true)) {
                while (!log.hasEnded()) {
                    log.next(Duration.ofHours(1))
                            .ifPresent(line -> progress.accept(
                                    JsonObject.of(line.details()).text("text").stripTrailing()));
                }
            }
            build.await(Duration.ofDays(1));
        }
    }

    public Images of(Tenant tenant, Rights rights, Predicate<String> isInUse, SandboxSaver saver) {
        return new Images() {
            @Override
            public Info save(String sandbox) throws InterruptedException {
                requireBuilds(rights);
                return saver.save(sandbox, (config, state) -> {
                    String name = saved.add(state);
                    try {
                        return build(ImageRecipe.from(config.image())
                                .then(new ImageRecipe.Saved(name, Objects.toString(config.imageVersion(), ""))));
                    } catch (SandboxException e) {
                        saved.remove(name);
                        throw e;
                    }
                });
            }

            @Override
            public Info build(ImageRecipe recipe) {
                Entry entry = record(Recipes.withBaseOfDockerfile(recipe), tenant, rights);
                if (!recipeRunner.has(entry.id())) {
                    start(entry, rights);
                }
                return info(entry);
            }

            @Override
            public List<Info> list() {
                return select("tenant = ?", tenant.name())
                        .map(ImageCatalog.this::info)
                        .toList();
            }

            @Override
            public Info get(String id) {
                return info(owned(id, tenant.name()));
            }

            @Override
            public Feed log(String id) {
                Build build = builds.get(owned(id, tenant.name()).id());
                return build == null ? new QueuedFeed(Stream.empty()).finish() : build.log.read(Instant.EPOCH, true);
            }

            @Override
            public void delete(String id) throws InterruptedException {
                if (get(id).state() == State.BUILDING || isInUse.test(id)) {
                    throw new SandboxException(
                            CONFLICT, "The image is being built, or a sandbox has it. Wait, or delete that sandbox.");
                }
                ImageRecipe recipe = owned(id, tenant.name()).recipe();
                recipeRunner.remove(id);
                database.update("DELETE FROM images WHERE id = ?", id);
                removeSavedFiles(recipe);
                Optional.ofNullable(builds.remove(id)).ifPresent(build -> build.log.delete());
            }
        };
    }

    public void close() {
        builders.forEach(Thread::interrupt);
        room.acquireUninterruptibly(BUILDS_AT_ONCE);
        room.release(BUILDS_AT_ONCE);
    }

    /** An image that was built on another repeats its steps, and needs their files too. */
    private void removeSavedFiles(ImageRecipe recipe) throws InterruptedException {
        for (ImageRecipe.Step step : recipe.steps()) {
            if (step instanceof ImageRecipe.Saved state
                    && database.number("SELECT count(*) FROM images WHERE instr(recipe, ?)", state.state()) == 0) {
                try {
                    saved.remove(state.state());
                } catch (IOException e) {
                    throw HostFaults.of("The image's saved files could not be removed", e, "Ask the operator.");
                }
            }
        }
    }

    private void requireBuilds(Rights rights) {
        if (!settings.allowBuild() || !rights.holds(Rights.BUILD_IMAGES)) {
            throw new SandboxException(
                    DENIED,
                    "Building an image needs the server's --allow-build, and the capability build_images. Without them, pip and npm install into the sandbox's HOME.");
        }
    }

    private Entry record(ImageRecipe wanted, Tenant tenant, Rights rights) {
        requireBuilds(rights);
        if (wanted.steps().isEmpty()) {
            throw new SandboxException(INVALID_ARGUMENT, "The recipe has no step. Use its base as it is.");
        }
        String base = permitted(wanted.base().isEmpty() ? settings.image() : wanted.base(), tenant.name());
        ImageRecipe recipe =
                Recipes.onTopOf(find(base).map(Entry::recipe).orElse(ImageRecipe.from(base)), wanted.steps());
        Recipes.check(recipe);
        String id = Recipes.idOf(tenant.name(), recipe);
        return database.transaction(() -> {
            if (database.number("SELECT count(*) FROM images WHERE tenant = ? AND id != ?", tenant.name(), id)
                    >= settings.maxImages()) {
                throw new SandboxException(
                        QUOTA_EXCEEDED,
                        "A tenant may have " + settings.maxImages()
                                + " images. Delete one, or ask the operator to raise --max-images.");
            }
            database.update(
                    "INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?)",
                    id,
                    tenant.name(),
                    Recipes.asJson(recipe).toString(),
                    Instant.now().toString());
            return owned(id, tenant.name());
        });
    }

    private synchronized Build start(Entry entry, Rights rights) {
        Build running = builds.get(entry.id());
        if (running != null && !running.failure.isDone()) {
            return running;
        }
        Owner owner = entry.tenant().isEmpty() ? Owner.OPERATOR : new Owner(entry.tenant(), "");
        Build build = new Build(
                provider.folder().path().resolve(entry.id() + ".log"), line -> eventBus.entry(owner, null, line));
        builds.put(entry.id(), build);
        Thread builder = Thread.ofVirtual().unstarted(() -> {
            Optional<String> failure = run(entry, owner, entry.tenant().isEmpty() ? gateway.rights() : rights, build);
            eventBus.publish(
                    owner,
                    null,
                    failure.isEmpty()
                            ? new EventDetails.ImageBuilt(entry.id())
                            : new EventDetails.ImageFailed(entry.id(), failure.get()));
            build.end(failure);
            builders.remove(Thread.currentThread());
        });
        builders.add(builder);
        builder.start();
        return build;
    }

    /** Builds the recipe, starting from its longest prefix that is already cached. */
    private Optional<String> run(Entry entry, Owner owner, Rights rights, Build build) {
        try {
            room.acquire();
            try {
                List<ImageRecipe.Step> steps = entry.recipe().steps();
                int done = steps.size() - 1;
                while (done > 0 && cached(entry, done).isEmpty()) {
                    done--;
                }
                GatewayAccount account = gateway.account(
                        entry.id(),
                        entry.id(),
                        rights.forBuild(settings.buildHosts()),
                        List.of(),
                        decision -> eventBus.audit(owner, eventBus.entry(owner, null, decision.inBuildOf(entry.id()))));
                recipeRunner.build(
                        entry.id(),
                        cached(entry, done).orElse(entry.recipe().base()),
                        steps.subList(done, steps.size()),
                        account,
                        build::say);
                return Optional.empty();
            } finally {
                room.release();
            }
        } catch (SandboxException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        } catch (InterruptedException e) {
            return Optional.of("The server ended during the build. Build it again.");
        } catch (RuntimeException e) {
            LOG.error("The build of {} failed", entry.id(), e);
            return Optional.of("The server failed; its log has the cause.");
        }
    }

    private Optional<String> cached(Entry entry, int steps) {
        ImageRecipe beginning = Recipes.onTopOf(
                ImageRecipe.from(entry.recipe().base()), entry.recipe().steps().subList(0, steps));
        return Stream.of(entry.tenant(), "")
                .map(tenant -> Recipes.idOf(tenant, beginning))
                .filter(id -> steps > 0 && recipeRunner.has(id))
                .findFirst();
    }

    private Images.Info info(Entry entry) {
        Build build = builds.get(entry.id());
        boolean isBuilding = build != null && !build.failure.isDone();
        Optional<String> error = build == null ? Optional.empty() : build.failure.getNow(Optional.empty());
        Images.State state = isBuilding
                ? Images.State.BUILDING
                : recipeRunner.has(entry.id())
                        ? Images.State.READY
                        : error.isPresent() ? Images.State.FAILED : Images.State.ABSENT;
        return new Images.Info(
                entry.id(),
                entry.recipe().base(),
                entry.recipe().steps().size(),
                state,
                error.filter(any -> state == Images.State.FAILED),
                entry.createdAt());
    }

    private Entry owned(String id, String tenant) {
        return find(id).filter(entry -> entry.tenant().equals(tenant)).orElseThrow(() -> missing(id));
    }

    private Optional<Entry> find(String id) {
        return !Recipes.isBuilt(id)
                ? Optional.empty()
                : Optional.ofNullable(named.get(id))
                        .or(() -> select("id = ?", id).findFirst());
    }

    private Stream<Entry> select(String condition, String value) {
        String sql = "SELECT id, tenant, recipe, created_at FROM images WHERE " + condition + " ORDER BY rowid";
        return database.query(Row.class, sql, value).stream().map(Row::toEntry);
    }

    private static SandboxException missing(String id) {
        return new SandboxException(NOT_FOUND, "There is no image " + quote(id) + ". Build it first.");
    }
}
