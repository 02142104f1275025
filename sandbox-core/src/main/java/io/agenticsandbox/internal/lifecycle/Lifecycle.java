package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.store.MemorySandboxStore;
import io.agenticsandbox.internal.lifecycle.store.RoutingSandboxStore;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.lifecycle.store.SqliteSandboxStore;
import io.agenticsandbox.internal.lifecycle.store.UsageStore;
import io.agenticsandbox.internal.lifecycle.store.VolumeStore;
import java.util.List;
import java.util.function.UnaryOperator;

/** Wires together the components of one server's lifecycle. */
public record Lifecycle(
        SandboxStore store,
        Registry registry,
        VolumeCatalog volumes,
        MachineStarter starter,
        MachineStopper stopper,
        SandboxFactory factory,
        Launcher launcher,
        HealthCheck health,
        Recovery recovery,
        SandboxLister lister,
        StorageCleaner cleaner,
        Resizer resizer,
        UsageMeter meter) {

    /** The decorator wraps the store, so that a test can make commits fail. */
    public static Lifecycle of(Environment env, Database database, UnaryOperator<SandboxStore> decorator) {
        Settings settings = env.settings();
        SqliteSandboxStore durable = new SqliteSandboxStore(
                database,
                settings.durable() ? "serve" : "stdio",
                () -> env.provider().folder().id());
        SandboxStore store =
                decorator.apply(new RoutingSandboxStore(durable, new MemorySandboxStore(), settings.durable()));
        VolumeStore volumeStore = new VolumeStore(database);

        Registry registry = new Registry();
        Quotas quotas = new Quotas(registry, durable, volumeStore);
        Capacity capacity = new Capacity(settings, env.scheduler(), quotas);
        StorageCleaner cleaner = new StorageCleaner(env, new StorageRefs(database), durable);
        VolumeCatalog volumes = new VolumeCatalog(env, volumeStore, store, registry, quotas, cleaner);
        UsageMeter meter = new UsageMeter(env, registry, new UsageStore(database));
        MachineStopper stopper = new MachineStopper(env, capacity, cleaner, meter);
        MachineStarter starter = new MachineStarter(env, store, capacity, volumes, stopper);
        env.gateway().family().useDirectory(new FamilyDirectory(registry, starter));
        EffectRunner effects = new EffectRunner(registry, stopper, new DeadlineTimers(env, stopper));
        SandboxFactory factory = new SandboxFactory(env, store, registry, quotas, volumes, starter, effects);
        BackgroundStarter background = new BackgroundStarter(env.scheduler(), starter);
        Recovery recovery = new Recovery(env, durable, store, registry, quotas, effects, background);
        return new Lifecycle(
                store,
                registry,
                volumes,
                starter,
                stopper,
                factory,
                new Launcher(settings, store, factory, recovery, background),
                new HealthCheck(registry, background),
                recovery,
                new SandboxLister(env, store, registry),
                cleaner,
                new Resizer(env, quotas),
                meter);
    }

    /** Stops the durable sandboxes, deletes the others, and returns when no machine is left. */
    public void shutDown() {
        List<SandboxController> all = registry.close();
        all.forEach(SandboxController::close);
        for (SandboxController sandbox : all) {
            if (sandbox.spec().durable()) {
                registry.removeInBackground(sandbox, () -> stopper.shutDown(sandbox));
            } else {
                sandbox.delete(Actor.SERVER, "ended with its server");
            }
        }
        registry.awaitRemovals();
    }
}
