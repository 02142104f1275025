package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.SavedState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Saves and restores one held sandbox. */
public final class Checkpoints {
    static final String BEFORE_ADOPT = "before-adopt";

    private final SandboxHandle handle;
    private final SandboxController sandbox;
    private final FamilyBudget budget;

    public Checkpoints(SandboxHandle handle, FamilyLimits limits) {
        this.handle = handle;
        this.sandbox = handle.sandbox();
        this.budget = new FamilyBudget(limits);
    }

    public List<Checkpoint> list() {
        return sandbox.status().checkpoints().stream()
                .map(one -> new Checkpoint(one.name(), one.createdAt()))
                .toList();
    }

    public Checkpoint save(Optional<String> name) throws InterruptedException {
        // Checks before the slow save, and again at the commit.
        admit(name);
        SavedState saved = handle.saveState(sandbox.config());
        try {
            return keep(name, saved);
        } finally {
            saved.release();
        }
    }

    /** Stores a saved state as a checkpoint. The caller must still release the state. */
    public Checkpoint keep(Optional<String> name, SavedState saved) {
        List<Checkpoint> made = new ArrayList<>();
        sandbox.savedStates.keep(
                saved,
                ref -> sandbox.runLocked(() -> {
                    commit(new LifecycleEvent.SaveCheckpoint(admit(name), ref, false), saved);
                    made.add(list().getLast());
                }));
        return made.getFirst();
    }

    public void delete(String name) {
        sandbox.apply(new LifecycleEvent.DeleteCheckpoint(name));
    }

    public void restore(String name) throws InterruptedException {
        requireOwnFiles(sandbox.config());
        SavedState saved = handle.checkpointState(name);
        try {
            handle.restore(saved);
        } finally {
            saved.release();
        }
    }

    /** Reverts the last call's file changes. A new machine gets the earlier files and Python's current variables. */
    public void undo() throws InterruptedException {
        requireOwnFiles(sandbox.config());
        handle.betweenCalls(old -> {
            ArchiveState files = sandbox.undo.previous(old, handle.notices()::add);
            ArchiveState withVariables = sandbox.archives.withVariables(files, sandbox.archiveSource(old));
            try {
                handle.replace(withVariables);
            } finally {
                withVariables.release();
            }
            sandbox.undo.stepBack(handle.running());
            return handle.notices()
                    .add(
                            "The files went back to before the last call that changed them. Python's variables and /tmp did not: they are as the last call left them. Processes do not go back: any that ran were stopped.");
        });
    }

    /** Switches to a descendant's state or checkpoint, and keeps the sandbox's previous state as a checkpoint. */
    public void adopt(SandboxHandle descendant, Optional<String> checkpoint) throws InterruptedException {
        descendant.sandbox().rights().require(Rights.WRITE_FILES);
        SavedState theirs = checkpoint.isPresent()
                ? descendant.checkpointState(checkpoint.get())
                : descendant.saveState(sandbox.config());
        try {
            handle.betweenCalls(old -> {
                SavedState own = handle.saveState(sandbox.config());
                try {
                    sandbox.savedStates.keep(
                            own, ref -> commit(new LifecycleEvent.SaveCheckpoint(BEFORE_ADOPT, ref, true), own));
                } finally {
                    own.release();
                }
                handle.restore(theirs);
                return old;
            });
            handle.notices().add("The earlier state is the checkpoint " + BEFORE_ADOPT + ".");
        } finally {
            theirs.release();
        }
    }

    /** Refuses to restore files into a volume, because the saved files would overwrite the volume's newer files. */
    public static void requireOwnFiles(MachineConfig config) {
        if (!hasOwnFiles(config)) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "A volume does not roll back, so no state is restored over a writable one in /workspace or HOME. Start a new sandbox `from` that state, without the volume.");
        }
    }

    static boolean hasOwnFiles(MachineConfig config) {
        return config.volumes().stream()
                .noneMatch(volume -> !volume.readOnly()
                        && SavedFiles.FOLDERS.stream()
                                .anyMatch(folder -> (volume.path() + "/").startsWith(folder + "/")));
    }

    private void commit(LifecycleEvent.SaveCheckpoint event, SavedState saved) {
        sandbox.apply(event, saved.baseline(), () -> {});
    }

    /** Returns the checkpoint's name: the one given, or the lowest free number. */
    private String admit(Optional<String> name) {
        budget.admitCheckpoint(sandbox);
        SandboxStatus status = sandbox.status();
        name.ifPresent(given -> Transitions.requireFreeCheckpointName(status, given));
        return name.map(given -> Checks.name("checkpoint", given))
                .orElseGet(() -> Stream.iterate(1, number -> number + 1)
                        .map(String::valueOf)
                        .filter(number -> status.checkpoint(number).isEmpty())
                        .findFirst()
                        .orElseThrow());
    }
}
