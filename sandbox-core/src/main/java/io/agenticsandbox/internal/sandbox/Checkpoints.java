package io.agenticsandbox.internal.sandbox;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.rights.Rights;
import io.agenticsandbox.internal.state.Saved;
import java.util.Optional;

/** Saves and restores one held sandbox. */
record Checkpoints(Hold hold) {
    Checkpoint save(Optional<String> name) throws InterruptedException {
        admit(name);
        Saved saved = hold.saveState(hold.record.shape);
        try {
            return hold.service.registry.locked(() -> hold.record.states.put(admit(name), saved));
        } finally {
            saved.release();
        }
    }

    void restore(String name) throws InterruptedException {
        Saved saved = hold.record.states.share(name);
        try {
            hold.betweenCalls(old -> hold.become(saved));
            hold.notices.addAll(saved.losses());
        } finally {
            saved.release();
        }
    }

    void adopt(String reference, Optional<String> checkpoint) throws InterruptedException {
        Saved theirs = stateOf(descendant(reference), checkpoint);
        try {
            hold.betweenCalls(old -> {
                Saved own = hold.saveState(hold.record.shape);
                try {
                    hold.become(theirs);
                    return hold.record.states.put(States.BEFORE_ADOPT, own);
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

    private Saved stateOf(SandboxRecord held, Optional<String> checkpoint) throws InterruptedException {
        try (Hold child = Hold.open(hold.service, held)) {
            held.rights.require(Rights.WRITE_FILES);
            return checkpoint.isPresent() ? held.states.share(checkpoint.get()) : child.saveState(hold.record.shape);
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
