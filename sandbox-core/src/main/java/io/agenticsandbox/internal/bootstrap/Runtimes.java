package io.agenticsandbox.internal.bootstrap;

import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.bubblewrap.BubblewrapRuntime;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import io.agenticsandbox.internal.runtime.docker.DockerRuntime;
import io.agenticsandbox.internal.runtime.firecracker.Firecracker;
import io.agenticsandbox.internal.runtime.kubernetes.KubernetesRuntime;
import io.agenticsandbox.internal.runtime.qemu.Qemu;
import io.agenticsandbox.internal.runtime.vm.VmRuntime;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The runtimes of one server, and the folder in which they record what they make. */
final class Runtimes implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Runtimes.class);
    private static final String USED_NOTE = "runtimes";
    private static final List<RuntimeKind> PREFERENCE =
            List.of(RuntimeKind.FIRECRACKER, RuntimeKind.DOCKER, RuntimeKind.BUBBLEWRAP);

    private final RuntimeContext context;
    private final Map<RuntimeKind, SandboxRuntime> loaded = new EnumMap<>(RuntimeKind.class);
    private @Nullable Reaper reaper;

    Runtimes(Settings settings, ServerFolder folder) {
        this.context = new RuntimeContext(settings, folder);
    }

    static Runtimes open(Settings settings) {
        try {
            return new Runtimes(settings, ServerFolder.create(settings.stateDir()));
        } catch (IOException e) {
            throw new SandboxException(
                    NOT_READY,
                    "The state folder " + settings.stateDir() + " cannot be used (" + e
                            + "). Pass a writable one as --state-dir.",
                    e);
        }
    }

    ServerFolder folder() {
        return context.folder();
    }

    synchronized SandboxRuntime get(RuntimeKind kind) {
        return loaded.computeIfAbsent(kind, wanted -> switch (wanted) {
            case FIRECRACKER -> new VmRuntime(context, new Firecracker(context));
            case QEMU -> new VmRuntime(context, new Qemu(context));
            case DOCKER -> new DockerRuntime(context);
            case KUBERNETES -> new KubernetesRuntime(context);
            case BUBBLEWRAP -> new BubblewrapRuntime(context);
        });
    }

    /** Returns the report of the first allowed runtime that works, with the reasons for skipping others. */
    RuntimeReport choose() throws InterruptedException {
        return choose(context.settings().runtime());
    }

    /** Like {@link #choose()}, but tries only the named runtime if one is given. */
    RuntimeReport choose(Optional<RuntimeKind> named) throws InterruptedException {
        Settings settings = context.settings();
        List<String> refusals = new ArrayList<>();
        for (RuntimeKind kind : named.map(List::of).orElse(PREFERENCE)) {
            String tooWeak = kind.label() + ": it shares the host's kernel, which --min-isolation vm refuses.";
            // Only a cluster can say what its RuntimeClass gives.
            if (kind != RuntimeKind.KUBERNETES && kind.isolation().compareTo(settings.minIsolation()) < 0) {
                refusals.add(tooWeak);
                continue;
            }
            if (settings.network().mode() != Network.Mode.ISOLATED && kind != RuntimeKind.DOCKER) {
                if (named.isPresent()) {
                    throw new SandboxException(
                            UNSUPPORTED,
                            "Only the runtime docker has the network modes bridge and host. Use the mode isolated.");
                }
                refusals.add(kind.label() + ": it has only the network mode isolated.");
                continue;
            }
            RuntimeReport report = get(kind).probe();
            if (report.usable() && report.isolation().compareTo(settings.minIsolation()) < 0) {
                refusals.add(tooWeak + " Name a Kata RuntimeClass with --kube-runtime-class.");
                continue;
            }
            if (report.usable()) {
                refusals.forEach(refusal -> LOG.info("Not using {}", refusal));
                LOG.info("Using {} ({}). {}", kind.label(), report.detail(), report.remedy());
                return report;
            }
            refusals.add(kind.label() + ": " + report.detail() + ". " + report.remedy());
        }
        throw new SandboxException(
                NOT_READY,
                "No sandbox runtime works on this machine. Ask the user to mend one of these," + " then call again. "
                        + String.join(" ", refusals));
    }

    /** Ensures that resources which this runtime creates from now on do not outlive the process. */
    void use(RuntimeKind kind) throws IOException {
        context.folder()
                .note(
                        USED_NOTE,
                        Stream.concat(context.folder().noted(USED_NOTE).stream(), Stream.of(kind.name()))
                                .toList());
        if (reaper == null) {
            reaper = Reaper.start(context.folder(), kind);
        }
    }

    /** Removes all that the server made and the database does not hold. The folder goes last, so that a failed sweep is tried again. */
    void sweep(List<String> alsoUsed) throws IOException, InterruptedException {
        Cgroups.sweep(context.folder());
        Set<String> kept;
        try (Database database = new Database(
                context.folder().stateDir(), () -> Optional.of(context.folder().path()))) {
            kept = new StorageRefs(database).kept();
        }
        Set<String> used = new HashSet<>(context.folder().noted(USED_NOTE));
        used.addAll(alsoUsed);
        for (RuntimeKind kind : RuntimeKind.values()) {
            if (used.contains(kind.name())) {
                get(kind).sweep(kept);
            }
        }
        context.folder().sweepStored(kept);
        SharedLayer.sweep(context.folder().stateDir());
        Folders.delete(context.folder().path());
    }

    @Override
    public void close() {
        try (ServerFolder unused = context.folder()) {
            sweep(List.of());
            if (reaper != null) {
                reaper.dismiss();
            }
        } catch (IOException | InterruptedException | SandboxException e) {
            LOG.warn(
                    "The next start will remove what is left in {}: {}",
                    context.folder().path(),
                    e.toString());
        }
    }
}
