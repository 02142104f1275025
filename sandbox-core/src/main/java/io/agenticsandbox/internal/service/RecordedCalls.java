package io.agenticsandbox.internal.service;

import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxEvents;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;

/** One caller's calls in a held sandbox. Each goes to the sandbox's log and to the audit log. */
record RecordedCalls(SandboxService service, SandboxHandle handle, Caller caller) {
    <T> T recorded(String operation, String input, SandboxEvents.Call<T> call) throws InterruptedException {
        return handle.sandbox().events().call(caller, operation, input, call);
    }

    <T> T identified(String operation, String input, SandboxEvents.IdentifiedCall<T> call) throws InterruptedException {
        return handle.sandbox().events().identifiedCall(caller.label(), operation, input, call);
    }

    <T> T call(String operation, String input, SandboxHandle.Step<T> step) throws InterruptedException {
        return recorded(operation, input, () -> handle.call(step));
    }

    /** Runs a call that may change files. */
    <T> T change(String operation, String input, SandboxHandle.Step<T> step) throws InterruptedException {
        return recorded(operation, input, () -> handle.change(step));
    }

    /** Opens another sandbox of the family. Like any other use, this requires that sandbox's lease. */
    SandboxHandle open(SandboxController relative) throws InterruptedException {
        return service.lifecycle.starter().open(caller.admitted(relative).hold());
    }
}
