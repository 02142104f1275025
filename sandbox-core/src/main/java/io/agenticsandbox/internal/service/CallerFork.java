package io.agenticsandbox.internal.service;

import io.agenticsandbox.Fork;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.ForkOperation;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Exposes a {@link ForkOperation} to one caller. */
record CallerFork(SandboxService service, ForkOperation operation, Caller caller) implements Fork {
    @Override
    public void requireRoom(List<String> names, int atOnce, boolean writesFiles) {
        operation.requireRoom(names, atOnce, writesFiles);
    }

    @Override
    public Sandbox spawn(Optional<String> name, Map<String, String> env) throws InterruptedException {
        return new HeldSandbox(service, operation.spawn(name, env), caller);
    }

    @Override
    public void abandon() {
        operation.abandon();
    }

    @Override
    public void leaveNotice(String notice) {
        operation.leaveNotice(notice);
    }

    @Override
    public void close() {
        operation.close();
    }
}
