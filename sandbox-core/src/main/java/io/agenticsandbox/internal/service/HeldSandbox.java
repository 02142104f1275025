package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Branch;
import io.agenticsandbox.Changes;
import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.FileEdit;
import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Fork;
import io.agenticsandbox.Language;
import io.agenticsandbox.PartialApply;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Work;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.agent.files.HostFiles;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Checkpoints;
import io.agenticsandbox.internal.lifecycle.ForkOperation;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxEvents;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.notice.RunNotices;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.storage.workspace.ChildWorkspace;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** One caller's handle on a sandbox. Each method runs its checks, and then delegates the work. */
final class HeldSandbox implements Sandbox {
    private final SandboxService service;
    private final Settings settings;
    private final SandboxHandle handle;
    private final SandboxController sandbox;
    private final Set<String> notices;
    private final Caller caller;
    private final RecordedCalls calls;

    HeldSandbox(SandboxService service, SandboxHandle handle, Caller caller) {
        this.service = service;
        this.settings = service.env.settings();
        this.handle = handle;
        this.sandbox = handle.sandbox();
        this.notices = handle.notices();
        this.caller = caller;
        this.calls = new RecordedCalls(service, handle, caller);
    }

    @Override
    public String id() {
        return sandbox.id();
    }

    @Override
    public Optional<String> name() {
        return Optional.ofNullable(sandbox.spec().name()).filter(name -> !name.isEmpty());
    }

    @Override
    public boolean created() {
        return handle.created();
    }

    @Override
    public List<String> notices() {
        return handle.readNotices();
    }

    @Override
    public SandboxInfo info() {
        return sandbox.info();
    }

    @Override
    public RunResult run(Work work) throws InterruptedException {
        String operation = work.program() instanceof Work.Code code
                ? "code." + code.language().label()
                : "exec";
        return calls.identified(operation, textOf(work), callId -> carryOut(work, callId));
    }

    private static String textOf(Work work) {
        return switch (work.program()) {
            case Work.Code code -> code.source();
            case Work.Shell shell -> shell.line();
            case Work.Arguments arguments -> String.join(" ", arguments.words());
        };
    }

    private RunResult carryOut(Work work, String callId) throws InterruptedException {
        Duration timeout = Checks.work(work, settings);
        if (work.mode() == Work.Mode.BACKGROUND && sandbox.spec().ephemeral()) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "background needs a sandbox that lasts. Leave out ephemeral, or name a `sandbox`.");
        }
        if (work.program() instanceof Work.Code code
                && (code.language() == Language.JAVASCRIPT || code.language() == Language.TYPESCRIPT)) {
            service.env.provider().noteJavaScriptUse();
        }
        Runs.Report report = handle.change(running ->
                running.runs().run(work, timeout, !sandbox.spec().ephemeral(), handle.takeStateLost(), callId));
        RunNotices.aboutRoot(
                        report.result(),
                        sandbox.rootRefusal(),
                        sandbox.rights().operator().offers(Rights.BUILD_IMAGES))
                .ifPresent(notices::add);
        if (report.result().running()) {
            handle.watchProcesses();
            if (work.mode() == Work.Mode.BACKGROUND_IF_SLOW) {
                notices.add("Still running after " + Quantities.formatDuration(timeout)
                        + ", so it went on in the background. Use the process tool to wait for it or kill it.");
            }
        }
        notices.addAll(RunNotices.about(report, sandbox.config(), timeout));
        return report.result();
    }

    @Override
    public List<ProcessInfo> processes() throws InterruptedException {
        return handle.call(running -> running.runs().processes());
    }

    @Override
    public RunResult process(ProcessRequest request) throws InterruptedException {
        Duration timeout = Checks.timeout(request.timeout(), settings);
        request.terminalSize().ifPresent(Checks::terminalSize);
        return calls.recorded("process." + request.action().name().toLowerCase(Locale.ROOT), request.process(), () -> {
            Runs.Report report = handle.change(running -> running.runs().use(request, timeout));
            notices.addAll(RunNotices.about(report, sandbox.config(), timeout));
            return report.result();
        });
    }

    @Override
    public SandboxStream start(Work command) throws InterruptedException {
        if (command.program() instanceof Work.Code) {
            throw new SandboxException(INVALID_ARGUMENT, "Only a command can be attached to.");
        }
        // A background process may have no timeout at all, so the maximum timeout is not enforced.
        Checks.work(command.withTimeout(settings.maxTimeout()), settings);
        SandboxStream stream = calls.identified(
                "start",
                textOf(command),
                callId -> handle.change(running -> running.runs().start(command, callId)));
        handle.watchProcesses();
        return stream;
    }

    @Override
    public SandboxStream attach(String process) throws InterruptedException {
        return calls.call("attach", process, running -> running.runs().attach(process));
    }

    @Override
    public SandboxStream connect(int port) throws InterruptedException {
        if (port < 1 || port > 65_535) {
            throw new SandboxException(INVALID_ARGUMENT, "A port is a number from 1 to 65535.");
        }
        return calls.call(
                "connect", Integer.toString(port), running -> running.runs().connect(port));
    }

    @Override
    public SandboxFiles files() {
        return new HeldFiles(calls, new JsonObject());
    }

    @Override
    public int shell(Terminal terminal) throws InterruptedException {
        try (TerminalInput input = new TerminalInput(terminal)) {
            return calls.recorded(
                    "shell",
                    "",
                    () -> TerminalInput.runShell(handle.running().agent(), terminal.type(), input, terminal.screen()));
        } catch (IOException e) {
            throw new SandboxException(INTERNAL, "The terminal cannot be used: " + e.getMessage(), e);
        }
    }

    @Override
    public FilePage read(FileRead request) throws InterruptedException {
        return onPath(
                request.path(),
                () -> calls.call(
                        "read_file",
                        request.path(),
                        running -> new GuestFiles(running.agent()).read(request, notices::add)));
    }

    @Override
    public WrittenFile write(FileWrite request, byte[] content) throws InterruptedException {
        return upload(request, new ByteArrayInputStream(content), content.length);
    }

    @Override
    public WrittenFile upload(FileWrite request, InputStream content, long size) throws InterruptedException {
        sandbox.rights().require(Rights.WRITE_FILES);
        return calls.change(
                "write_file", request.path(), running -> new GuestFiles(running.agent()).write(request, content, size));
    }

    @Override
    public String unpack(String folder, InputStream archive) throws InterruptedException {
        sandbox.rights().require(Rights.WRITE_FILES);
        return calls.change("write_folder", folder, running -> {
            String path = new GuestFiles(running.agent()).unpack(folder, archive);
            if (sandbox.spec().durable()) {
                Archives.run(running.agent(), List.of("sync", "-f", path));
            }
            return path;
        });
    }

    @Override
    public int edit(FileEdit request) throws InterruptedException {
        sandbox.rights().require(Rights.WRITE_FILES);
        return onPath(
                request.path(),
                () -> calls.change(
                        "edit_file",
                        request.path(),
                        running -> new GuestFiles(running.agent()).edit(request, notices::add)));
    }

    @Override
    public String writeOutput(String name, byte[] content) throws InterruptedException {
        return handle.call(running -> new GuestFiles(running.agent())
                .write(FileWrite.to(GuestLayout.OUTPUT_FOLDER + "/" + Checks.name(name)), content)
                .path());
    }

    @Override
    public boolean download(String path, OutputStream target, long maxBytes) throws InterruptedException {
        return calls.call(
                "download", path, running -> new GuestFiles(running.agent()).download(path, target, maxBytes));
    }

    @Override
    public void download(String path, Function<Boolean, OutputStream> target) throws InterruptedException {
        calls.call("download", path, running -> new GuestFiles(running.agent()).download(path, target));
    }

    @Override
    public void downloadReadable(String path, Function<Boolean, OutputStream> target) throws InterruptedException {
        calls.call(
                "download",
                path,
                running -> new GuestFiles(running.agent()).downloadReadable(path, target, notices::add));
    }

    @Override
    public WrittenFile copyFromHost(Path source, FileWrite request) throws InterruptedException {
        requireHostAccess();
        if (sandbox.lineage().anyMatch(member -> member.spec().madeInside())) {
            throw new SandboxException(
                    DENIED,
                    "Code inside another sandbox made this one, so it gets none of the user's files. Use a sandbox of your own.");
        }
        return calls.change(
                "copy_from_host",
                source + " " + request.path(),
                running -> service.hostFiles.copyIn(
                        running.agent(), source, request, sandbox.config().diskBytes(), notices::add));
    }

    @Override
    public Path save(String path) throws InterruptedException {
        requireOutside();
        sandbox.rights().require(Rights.WRITE_FILES);
        return calls.call(
                "save",
                path,
                running -> service.hostFiles.save(
                        running.agent(), path, sandbox.config().diskBytes(), caller.tenant()));
    }

    @Override
    public Changes diff(List<String> paths) throws InterruptedException {
        return project().diff(paths);
    }

    @Override
    public Changes pull(List<String> paths) throws InterruptedException {
        requireOutside();
        return project().pull(paths);
    }

    @Override
    public Changes apply(List<String> paths) throws InterruptedException {
        requireHostAccess();
        return project().apply(paths, false).written();
    }

    @Override
    public PartialApply applyPartly(List<String> paths) throws InterruptedException {
        requireHostAccess();
        return project().apply(paths, true);
    }

    @Override
    public Branch branch(Optional<String> submodule) throws InterruptedException {
        requireHostAccess();
        return project().branch(submodule);
    }

    @Override
    public URI expose(int port) {
        if (sandbox.spec().ephemeral()) {
            throw new SandboxException(INVALID_ARGUMENT, "A port needs a sandbox that lasts. Name a `sandbox`.");
        }
        URI url = handle.expose(port);
        sandbox.events().event(EventDetails.Call.ok("expose_port", Integer.toString(port), caller.label()));
        return url;
    }

    @Override
    public Sandbox spawn(SandboxOptions options) throws InterruptedException {
        try (Fork fork = fork(options)) {
            return fork.spawn(options.name(), Map.of());
        }
    }

    @Override
    public Fork fork(SandboxOptions options) throws InterruptedException {
        return calls.recorded(
                "fork",
                options.inherit().name().toLowerCase(Locale.ROOT),
                () -> new CallerFork(
                        service,
                        new ForkOperation(service.lifecycle, service.env.policy(), handle, options, caller),
                        caller));
    }

    @Override
    public String collect(Sandbox child, List<String> paths) throws InterruptedException {
        if (!(child instanceof HeldSandbox held) || !sandbox.equals(held.sandbox.parent())) {
            throw new SandboxException(INVALID_ARGUMENT, "Only a child's files can be collected.");
        }
        held.sandbox.rights().require(Rights.WRITE_FILES);
        return handle.change(here -> held.handle.call(there -> ChildWorkspace.collect(
                here.agent(), there.agent(), child.name().orElse(child.id()), paths, held.notices::add)));
    }

    @Override
    public Checkpoint saveCheckpoint(Optional<String> name) throws InterruptedException {
        return calls.recorded(
                "checkpoint.save", name.orElse(""), () -> checkpointsOf().save(name));
    }

    @Override
    public void restoreCheckpoint(String name) throws InterruptedException {
        calls.recorded("checkpoint.restore", name, () -> {
            checkpointsOf().restore(name);
            return name;
        });
    }

    @Override
    public void undo() throws InterruptedException {
        calls.recorded("checkpoint.undo", "", () -> {
            checkpointsOf().undo();
            return true;
        });
    }

    @Override
    public void adopt(String descendant, Optional<String> checkpoint) throws InterruptedException {
        calls.recorded("checkpoint.adopt", descendant, () -> {
            Checkpoints.requireOwnFiles(sandbox.config());
            try (SandboxHandle other = calls.open(descendant(descendant))) {
                checkpointsOf().adopt(other, checkpoint);
            }
            return descendant;
        });
    }

    @Override
    public List<Checkpoint> checkpoints() {
        return checkpointsOf().list();
    }

    @Override
    public void deleteCheckpoint(String name) {
        checkpointsOf().delete(name);
    }

    @Override
    public void close() {
        handle.close();
    }

    private Checkpoints checkpointsOf() {
        return new Checkpoints(handle, settings.family());
    }

    private SandboxController descendant(String reference) {
        return sandbox.tree().stream()
                .skip(1)
                .filter(member -> reference.equals(member.id())
                        || reference.equals(member.spec().name()))
                .findFirst()
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        quote(reference) + " is no descendant of this sandbox. list_sandboxes shows the parents."));
    }

    private static <T> T onPath(String path, SandboxEvents.Call<T> call) throws InterruptedException {
        try {
            return call.run();
        } catch (SandboxException e) {
            throw HostFiles.explained(e, path);
        }
    }

    private ProjectExchange project() {
        return new ProjectExchange(calls);
    }

    private void requireHostAccess() {
        requireOutside();
        if (!caller.tenant().isOperator()) {
            throw new SandboxException(
                    DENIED, "The server's own files are for the operator's token only. Send the content instead.");
        }
        sandbox.rights().require(Rights.WRITE_FILES);
    }

    /** Refuses callers inside a sandbox, or any package that a sandbox installs could reach the user's files. */
    private void requireOutside() {
        caller.requireOutside("The user's files are");
    }
}
