package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.SavedState;
import java.util.Optional;
import java.util.stream.Stream;

/** Saves and restores one held sandbox. */
record Checkpoints(Hold hold) {
    Checkpoint save(Optional<String> name) throws InterruptedException {
        admit(name);
        SavedState saved = hold.saveState(hold.record.config);
        try {
            hold.service.keeper.sync(hold.record, saved);
            Checkpoint checkpoint = hold.service.registry.locked(() -> hold.record.states.put(admit(name), saved));
            hold.service.keeper.save(hold.record);
            return checkpoint;
        } finally {
            saved.release();
        }
    }

    /** Its files go only once the database no longer names them. */
    void delete(String name) {
        SavedState saved = hold.record.states.share(name);
        try {
            hold.record.states.delete(name);
            hold.service.keeper.save(hold.record);
        } finally {
            saved.release();
        }
    }

    void restore(String name) throws InterruptedException {
        requireOwnFiles(hold.record.config);
        SavedState saved = hold.record.states.share(name);
        try {
            hold.betweenCalls(old -> hold.become(saved));
            hold.notices.addAll(saved.losses());
        } finally {
            saved.release();
        }
    }

    void adopt(String reference, Optional<String> checkpoint) throws InterruptedException {
        requireOwnFiles(hold.record.config);
        SavedState theirs = stateOf(descendant(reference), checkpoint);
        try {
            hold.betweenCalls(old -> {
                SavedState own = hold.saveState(hold.record.config);
                try {
                    keepAsBeforeAdopt(own);
                    return hold.become(theirs);
                } finally {
                    own.release();
                }
            });
            hold.notices.addAll(theirs.losses());
            hold.notices.add("The earlier state is the checkpoint " + States.BEFORE_ADOPT + ".");
        } finally {
            theirs.release();
        }
    }

    /** The one that it replaces goes only once the database no longer names it. */
    private void keepAsBeforeAdopt(SavedState own) {
        States states = hold.record.states;
        hold.service.keeper.sync(hold.record, own);
        Optional<SavedState> replaced = states.list().stream()
                .map(Checkpoint::name)
                .filter(States.BEFORE_ADOPT::equals)
                .findFirst()
                .map(states::share);
        try {
            states.put(States.BEFORE_ADOPT, own);
            hold.service.keeper.save(hold.record);
        } finally {
            replaced.ifPresent(SavedState::release);
        }
    }

    /** A saved state's files would overwrite the volume's newer ones. */
    static void requireOwnFiles(MachineConfig config) {
        if (config.volumes().stream()
                .anyMatch(volume -> !volume.readOnly()
                        && Stream.of(GuestLayout.WORKSPACE, GuestLayout.HOME)
                                .anyMatch(folder -> (volume.path() + "/").startsWith(folder + "/")))) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "A volume does not roll back, so no state is restored over a writable one in /workspace or HOME. Start a new sandbox `from` that state, without the volume.");
        }
    }

    private SavedState stateOf(SandboxRecord held, Optional<String> checkpoint) throws InterruptedException {
        try (Hold child = Hold.open(hold.service, held)) {
            held.rights.require(Rights.WRITE_FILES);
            return checkpoint.isPresent() ? held.states.share(checkpoint.get()) : child.saveState(hold.record.config);
        }
    }

    private SandboxRecord descendant(String reference) {
        Registry registry = hold.service.registry;
        return registry.locked(() -> registry.hold(hold.record
                .tree()
                .skip(1)
                .filter(member -> reference.equals(member.id) || reference.equals(member.name))
                .findFirst()
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        quote(reference) + " is no descendant of this sandbox. list_sandboxes shows the parents."))));
    }

    private String admit(Optional<String> name) {
        return hold.service.registry.locked(() -> {
            Budget.admitCheckpoint(hold.record, hold.service.settings.family());
            return hold.record.states.freeName(name);
        });
    }
}
