package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Administration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import java.time.Instant;
import java.util.List;

/** The operator's controls of every tenant's sandboxes. */
record OperatorControls(SandboxService service) implements Administration {
    @Override
    public void stop(String id) throws InterruptedException {
        SandboxController sandbox = find(id);
        sandbox.events().call(operator(), "admin.stop", "", () -> {
            service.lifecycle.stopper().stopTree(sandbox, Actor.SERVER, false);
            return true;
        });
    }

    @Override
    public void delete(String id) throws InterruptedException {
        SandboxController sandbox = find(id);
        sandbox.events().call(operator(), "admin.delete", "", () -> {
            sandbox.delete(Actor.SERVER, "was deleted by the operator");
            return true;
        });
    }

    @Override
    public List<HourlyUsage> usage(Instant since) {
        return service.lifecycle.meter().since(since);
    }

    private Caller operator() {
        return service.callerOf(SessionOptions.defaults());
    }

    private SandboxController find(String id) throws InterruptedException {
        return service.find(id).stream()
                .filter(id::equals)
                .findFirst()
                .flatMap(service.lifecycle.registry()::withId)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND, "No sandbox has that id. Names do not work here, because tenants may share one."));
    }
}
