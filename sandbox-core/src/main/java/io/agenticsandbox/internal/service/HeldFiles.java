package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.internal.agent.FileOperations;
import io.agenticsandbox.internal.lifecycle.RunningMachine;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.JsonObject;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** File operations on a held sandbox, with one caller's rights. */
record HeldFiles(RecordedCalls calls, JsonObject rights) implements SandboxFiles {
    @Override
    public SandboxFiles privileged(Optional<String> owner) {
        return new HeldFiles(calls, new JsonObject().put("privileged", true).put("owner", owner.orElse(null)));
    }

    @Override
    public Info stat(String path) throws InterruptedException {
        return calls.call("stat", path, running -> on(running).call("stat", path, new JsonObject()));
    }

    @Override
    public List<Info> list(String path, int depth) throws InterruptedException {
        if (depth < 1) {
            throw new SandboxException(INVALID_ARGUMENT, "depth must be at least 1.");
        }
        return calls.call("list_folder", path, running -> on(running).list(path, depth));
    }

    @Override
    public Info makeFolder(String path) throws InterruptedException {
        return change("make_folder", path, running -> on(running).call("make_folder", path, new JsonObject()));
    }

    @Override
    public Info move(String path, String target) throws InterruptedException {
        return change("move", path + " " + target, running -> on(running).move(path, target));
    }

    @Override
    public void remove(String path) throws InterruptedException {
        change("remove", path, running -> on(running).call("remove", path, new JsonObject()));
    }

    @Override
    public void read(String path, OutputStream target) throws InterruptedException {
        calls.call("download", path, running -> {
            on(running).read(path, target);
            return true;
        });
    }

    @Override
    public Info write(String path, InputStream content, long size, Map<String, String> attributes)
            throws InterruptedException {
        return change("write_file", path, running -> on(running).write(path, content, size, attributes));
    }

    @Override
    public String watch(String path, boolean recursive) throws InterruptedException {
        return calls.call("watch", path, running -> on(running).watch(path, recursive));
    }

    /** Does not count as a call, so that a fork or a suspension need not wait for it. */
    @Override
    public List<Change> changes(String watcher, Duration timeout) throws InterruptedException {
        return on(calls.handle()
                        .sandbox()
                        .running()
                        .orElseThrow(() -> new SandboxException(
                                ErrorCode.SANDBOX_LOST, "The sandbox has stopped, and its watchers have ended.")))
                .changes(watcher, timeout);
    }

    @Override
    public void unwatch(String watcher) throws InterruptedException {
        // Watchers end with their machine, so there is no reason to start a new machine here.
        Optional<RunningMachine> running = calls.handle().sandbox().running();
        if (running.isPresent()) {
            on(running.get()).unwatch(watcher);
        }
    }

    private <T> T change(String operation, String input, SandboxHandle.Step<T> step) throws InterruptedException {
        calls.handle().sandbox().rights().require(Rights.WRITE_FILES);
        return calls.change(operation, input, step);
    }

    private FileOperations on(RunningMachine running) {
        return new FileOperations(running.agent(), rights);
    }
}
