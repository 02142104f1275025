package io.agenticsandbox.internal.state;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.net.Duplex;
import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.pool.Supply;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.workspace.Checkout;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** /workspace and HOME, and perhaps Python's variables, as two files. The host keeps them and never looks inside. */
public final class Packed extends Saved {
    private static final String ARCHIVE_NAME = ".files";
    private static final String VARIABLES_NAME = ".variables";
    private static final String VARIABLES = GuestLayout.TMP + "/" + VARIABLES_NAME;
    private static final Duration LONGEST_STEP = Duration.ofMinutes(10);
    private static final int LONGEST_LIST = 800;

    private final Path archive;
    private final Path variables;
    private final List<String> losses = new ArrayList<>();
    private boolean hasVariables;

    private Packed(Path archive, @Nullable Checkout checkout) {
        super(checkout);
        this.archive = archive;
        this.variables = Path.of(archive + VARIABLES_NAME);
    }

    public static Saved of(
            Agent agent,
            Shape shape,
            boolean withVariables,
            Collection<String> mountPoints,
            Path archive,
            @Nullable Checkout checkout)
            throws InterruptedException {
        Packed packed = new Packed(archive, checkout);
        try {
            List<String> paths = List.of(GuestLayout.WORKSPACE, GuestLayout.HOME);
            if (withVariables) {
                if (packed.saveVariables(agent)) {
                    try (OutputStream file = Files.newOutputStream(packed.variables)) {
                        new GuestFiles(agent).download(VARIABLES, file, shape.diskBytes());
                    }
                }
                agent.call(Agent.request("remove_file").put("path", VARIABLES));
            }
            // Headers make an archive of small files larger than they are on the disk.
            String complaint =
                    Archives.store(agent, relative(paths), relative(mountPoints), archive, 2 * shape.diskBytes());
            if (!complaint.isEmpty()) {
                packed.losses.add("Some files were not copied whole: " + complaint);
            }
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

    @Override
    public Started start(Supply supply, Shape shape) {
        return supply.take(shape);
    }

    @Override
    public void fill(Machine machine) throws InterruptedException {
        Agent agent = machine.agent();
        try {
            // The variables first: the archive is a user's, and could put a link where they are to go.
            if (hasVariables && !machine.lend(variables, VARIABLES_NAME)) {
                try (InputStream content = Files.newInputStream(variables)) {
                    new GuestFiles(agent).write(FileWrite.to(VARIABLES), content, Files.size(variables));
                }
            }
            if (machine.lend(archive, ARCHIVE_NAME)) {
                Archives.unpackLent(agent, GuestLayout.TMP + "/" + ARCHIVE_NAME);
            } else {
                Archives.unpack(agent, "/", target -> {
                    try (InputStream content = Files.newInputStream(archive)) {
                        Duplex.copy(content, target);
                    }
                });
            }
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL, "The saved state could not be read: " + e.getMessage() + ". Try again.", e);
        }
        if (hasVariables) {
            agent.call(variables("load_variables"), LONGEST_STEP, null, Agent.Receiver.NONE)
                    .string("failure")
                    .ifPresent(failure -> {
                        throw new SandboxException(
                                CONFLICT,
                                "Python's variables could not be loaded in the copy: "
                                        + Clip.of(failure).within(LONGEST_LIST)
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
        Files.deleteIfExists(archive);
        Files.deleteIfExists(variables);
    }

    private boolean saveVariables(Agent agent) throws InterruptedException {
        JsonObject answer = agent.call(variables("save_variables"), LONGEST_STEP, null, Agent.Receiver.NONE);
        answer.string("failure")
                .ifPresent(failure -> losses.add("Python's variables could not be carried: "
                        + Clip.of(failure).within(LONGEST_LIST)));
        if (!answer.list("left").isEmpty()) {
            losses.add("These could not be carried: "
                    + Clip.of(String.join(", ", answer.strings("left"))).within(LONGEST_LIST) + ".");
        }
        hasVariables = answer.flag("saved");
        return hasVariables;
    }

    private static JsonObject variables(String operation) {
        return Agent.request(operation).put("path", VARIABLES).put("timeout", LONGEST_STEP.toSeconds());
    }

    private static List<String> relative(Collection<String> paths) {
        return paths.stream().map(path -> path.substring(1)).toList();
    }
}
