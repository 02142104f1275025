package io.agenticsandbox.internal.storage.state;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** /workspace and HOME, and perhaps the system's changes and Python's variables, as a file each. The host keeps them and never looks inside. */
public final class ArchiveState extends SavedState {
    private static final String ARCHIVE_NAME = ".files";
    private final Path folder;
    private final Path archive;
    private final Path variables;
    private final Path system;
    private final List<String> losses;

    public ArchiveState(Path folder, List<String> losses, @Nullable Baseline baseline) {
        super(baseline);
        this.folder = folder;
        this.archive = folder.resolve(SavedFiles.ARCHIVE);
        this.system = folder.resolve(SavedFiles.SYSTEM);
        this.variables = folder.resolve("variables");
        this.losses = new ArrayList<>(losses);
    }

    public static ArchiveState of(
            Agent agent,
            MachineConfig config,
            boolean withVariables,
            Collection<String> mountPoints,
            ServerFolder server,
            @Nullable Baseline baseline)
            throws InterruptedException {
        ArchiveState packed = new ArchiveState(server.stored(server.newName("state")), List.of(), baseline);
        try {
            Folders.createPrivate(packed.folder);

            if (withVariables) {
                if (Variables.save(agent, packed.losses::add)) {
                    try (OutputStream file = Files.newOutputStream(packed.variables)) {
                        new GuestFiles(agent).download(Variables.PATH, file, config.diskBytes());
                    }
                }
                agent.call(Agent.request("remove_file").put("path", Variables.PATH));
            }
            // Headers make an archive of small files larger than they are on the disk.
            String complaint = Archives.store(
                    agent,
                    relative(SavedFiles.FOLDERS),
                    relative(mountPoints),
                    packed.archive,
                    2
                            * (config.diskBytes()
                                    + config.volumes().stream()
                                            .mapToLong(Attachment::sizeBytes)
                                            .sum()));
            if (!complaint.isEmpty()) {
                packed.losses.add("Some files were not copied whole: " + complaint);
            }
            SavedFiles.saveSystem(agent, packed.system, 2 * config.diskBytes(), packed.losses::add);
            return packed;
        } catch (IOException e) {
            packed.release();
            throw new SandboxException(
                    QUOTA_EXCEEDED,
                    "The server could not store the state (" + e.getMessage() + "). Ask the operator to make room.",
                    e);
        } catch (InterruptedException | RuntimeException e) {
            packed.release();
            throw e;
        }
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
        return provider.take(config);
    }

    @Override
    public void fill(Machine machine, Consumer<String> notices) throws InterruptedException {
        Agent agent = machine.agent();
        boolean hasVariables = Files.exists(variables);
        try {
            // The variables first: the archive is a user's, and could put a link where they are to go.
            if (hasVariables && !machine.lend(variables, Variables.NAME)) {
                try (InputStream content = Files.newInputStream(variables)) {
                    new GuestFiles(agent).write(FileWrite.to(Variables.PATH), content, Files.size(variables));
                }
            }
            Optional<String> lent = machine.lend(archive, ARCHIVE_NAME)
                    ? Optional.of(GuestLayout.TMP + "/" + ARCHIVE_NAME)
                    : Optional.empty();
            SavedFiles.restore(agent, folder, lent, false, notices);
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL, "The saved state could not be read: " + e.getMessage() + ". Try again.", e);
        }
        if (hasVariables) {
            Variables.load(agent).ifPresent(failure -> {
                throw new SandboxException(
                        CONFLICT,
                        "Python's variables could not be loaded in the copy: " + failure
                                + ". Delete the variable that causes it, or copy only the files.");
            });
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
    void delete() throws IOException {
        for (Path path : List.of(archive, variables, system, folder)) {
            Files.deleteIfExists(path);
        }
    }

    private static List<String> relative(Collection<String> paths) {
        return paths.stream().map(path -> path.substring(1)).toList();
    }
}
