package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Branch;
import io.agenticsandbox.Changes;
import io.agenticsandbox.PartialApply;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import io.agenticsandbox.internal.storage.workspace.ChildWorkspace;
import io.agenticsandbox.internal.storage.workspace.OutgoingCommits;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Moves changes between a held sandbox and the user's project. The caller's access to the host has been checked. */
final class ProjectExchange {
    private final RecordedCalls calls;
    private final SandboxHandle handle;
    private final SandboxController sandbox;
    private final Set<String> notices;
    private final Caller caller;

    ProjectExchange(RecordedCalls calls) {
        this.calls = calls;
        this.handle = calls.handle();
        this.sandbox = handle.sandbox();
        this.notices = handle.notices();
        this.caller = calls.caller();
    }

    /** Compares the sandbox with the user's project, or a child with its parent. */
    Changes diff(List<String> paths) throws InterruptedException {
        SandboxController parent = sandbox.parent();
        // A patch also reveals the other side's files, and a caller inside a sandbox may not see files above itself.
        if (sandbox.equals(caller.insideOf())) {
            throw new SandboxException(
                    DENIED, "From inside, only a descendant's changes can be seen. Pass it as `sandbox`.");
        }
        if (parent == null) {
            return handle.call(running -> checkout().diff(running.agent(), paths, notices::add));
        }
        try (SandboxHandle above = calls.open(parent)) {
            return above.call(older -> handle.call(newer -> ChildWorkspace.diff(
                    older.agent(), newer.agent(), parent.workspace().checkout().orElse(null), paths)));
        }
    }

    Changes pull(List<String> paths) throws InterruptedException {
        requireWritable("Create another to get the user's later edits.");
        notices.removeIf(notice -> notice.endsWith("action pull."));
        return exchange("pull", paths, running -> checkout().pull(running.agent(), paths, notices::add));
    }

    PartialApply apply(List<String> paths, boolean isPartial) throws InterruptedException {
        return exchange(
                "apply",
                paths,
                running -> checkout().apply(running.agent(), paths, isPartial, sandbox.rights(), notices::add));
    }

    Branch branch(Optional<String> submodule) throws InterruptedException {
        requireWritable("It hands over no commits. Use apply.");
        OutgoingCommits.BundleStore bundles =
                (name, content) -> calls.service().hostFiles.save(name, content, caller.tenant());
        return calls.call(
                "branch",
                submodule.orElse(""),
                running ->
                        checkout().outgoingCommits(running.agent(), submodule).deliver(bundles, notices::add));
    }

    /** Runs the step and then stores the baseline, which the step changes and a durable sandbox must keep. */
    private <T> T exchange(String operation, List<String> paths, SandboxHandle.Step<T> step)
            throws InterruptedException {
        return calls.change(operation, String.join(" ", paths), running -> {
            try {
                return step.on(running);
            } finally {
                sandbox.workspace().saveBaseline();
            }
        });
    }

    private void requireWritable(String advice) {
        if (sandbox.rights().writableFolders().isPresent()) {
            throw new SandboxException(DENIED, "This sandbox's /workspace is read-only. " + advice);
        }
    }

    private Checkout checkout() {
        if (sandbox.parent() != null) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "A child has only diff. To keep its work, adopt it: checkpoint, action restore, with `from`.");
        }
        return sandbox.workspace()
                .checkout()
                .orElseThrow(() -> new SandboxException(
                        UNSUPPORTED,
                        "This sandbox has no copy of the user's project. That needs the server's --workspace."));
    }
}
