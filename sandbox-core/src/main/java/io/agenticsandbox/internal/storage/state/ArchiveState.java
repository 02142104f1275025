package io.agenticsandbox.internal.storage.state;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A folder with /workspace and HOME, and perhaps the system's changes, /tmp and Python's variables. The first two are either
 * an archive, or a {@link SharedLayer} and the changes since. The host keeps these files and never looks inside.
 */
public final class ArchiveState extends SavedState {
    static final String CHANGES = "changes";
    static final String VARIABLES = "variables";
    static final String MODULES = "modules";
    static final String TEMPORARY_FILES = "tmp.tar";

    private final Path folder;
    private final List<String> losses;

    public ArchiveState(Path folder, List<String> losses, @Nullable Baseline baseline) {
        super(baseline);
        this.folder = folder;
        this.losses = new ArrayList<>(losses);
    }

    public Path folder() {
        return folder;
    }

    @Override
    public String storage() {
        return String.valueOf(folder.getFileName());
    }

    @Override
    public StartedMachine start(MachineProvider provider, MachineConfig config) {
        try {
            Optional<SharedLayer> layer = SharedLayer.of(folder);
            List<String> modules =
                    Files.exists(folder.resolve(MODULES)) ? Files.readAllLines(folder.resolve(MODULES)) : List.of();
            Optional<StartedMachine> started = layer.isEmpty() && modules.isEmpty()
                    ? Optional.empty()
                    : Threads.awaitUninterruptibly(
                            Threads.inBackground(() -> startOn(layer, modules, provider, config)));
            return started.orElseGet(() -> provider.take(config));
        } catch (IOException e) {
            throw unreadable(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException cause ? StartedMachine.notStarted(cause) : Threads.failureOf(e);
        }
    }

    @Override
    public void sync(MachineProvider provider) throws IOException {
        Optional<SharedLayer> layer = SharedLayer.of(folder);
        if (layer.isPresent()) {
            layer.get().sync();
        }
        super.sync(provider);
    }

    @Override
    public void fill(Machine machine, Consumer<String> notices) throws InterruptedException {
        Agent agent = machine.agent();
        Path variables = folder.resolve(VARIABLES);
        boolean hasVariables = Files.exists(variables);
        try {
            // The variables first: the archive is a user's, and could put a link where they are to go.
            if (hasVariables && !machine.lend(variables, Variables.NAME)) {
                try (InputStream content = Files.newInputStream(variables)) {
                    new GuestFiles(agent).write(FileWrite.to(Variables.PATH), content, Files.size(variables));
                }
            }
            restoreFiles(machine);
            SavedFiles.restoreSystem(agent, folder, false, notices);
        } catch (IOException e) {
            throw unreadable(e);
        }
        restoreTemporaryFiles(agent, notices);
        if (hasVariables) {
            Variables.load(agent, notices);
        }
    }

    @Override
    public boolean hasProcesses() {
        return false;
    }

    @Override
    public List<String> losses() {
        return losses;
    }

    @Override
    void delete() throws IOException, InterruptedException {
        SharedLayer.deleteStored(folder);
    }

    private void restoreTemporaryFiles(Agent agent, Consumer<String> notices) throws InterruptedException {
        try {
            if (Files.exists(folder.resolve(TEMPORARY_FILES))) {
                Archives.restore(agent, folder.resolve(TEMPORARY_FILES));
            }
        } catch (SandboxException e) {
            if (!agent.isAlive()) {
                throw e;
            }
            notices.accept("/tmp was not restored whole. " + e.getMessage());
        }
    }

    private void restoreFiles(Machine machine) throws IOException, InterruptedException {
        Optional<SharedLayer> layer = SharedLayer.of(folder);
        if (machine.mountedLayer().isEmpty()) {
            Path archive = layer.map(SharedLayer::archive).orElse(folder.resolve(SavedFiles.ARCHIVE));
            SavedFiles.restoreArchive(machine.agent(), archive, machine.lend(archive, SavedFiles.LENT_ARCHIVE));
            if (layer.isPresent()) {
                FileChanges.index(machine.agent(), layer.get().id());
            }
        }
        if (layer.isPresent()) {
            FileChanges.restore(machine.agent(), folder.resolve(CHANGES));
        }
    }

    private static Optional<StartedMachine> startOn(
            Optional<SharedLayer> layer, List<String> modules, MachineProvider provider, MachineConfig config)
            throws IOException, InterruptedException {
        MachineProvider.Place place = provider.placeOf(config);
        Optional<Disk> disk =
                place.runtime().createDiskFor(layer, modules, place.config().withPreserved(config.preserved()));
        return disk.isEmpty() ? Optional.empty() : Optional.of(StartedMachine.onNew(disk.get()));
    }

    private static SandboxException unreadable(IOException cause) {
        return new SandboxException(
                INTERNAL, "The saved state could not be read: " + cause.getMessage() + ". Try again.", cause);
    }
}
