package io.agenticsandbox.internal.sandbox;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.InnerService;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.files.HostFiles;
import io.agenticsandbox.internal.files.Mounts;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.pool.Supply;
import io.agenticsandbox.internal.rights.HostPattern;
import io.agenticsandbox.internal.workspace.Project;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The sandboxes of one server, and what its sessions and leases share. */
public final class SandboxService implements Sandboxes {
    private static final Logger LOG = LoggerFactory.getLogger(SandboxService.class);

    final Settings settings;
    final Supply supply;
    final Registry registry;
    final HostFiles hostFiles;
    final Gateway gateway;
    final @Nullable Project project;
    private final List<Closeable> attachments = new CopyOnWriteArrayList<>();

    public SandboxService(Settings settings, Supply supply) {
        Mounts.check(settings.files().mounts());
        this.settings = settings;
        this.supply = supply;
        this.registry = new Registry(settings);
        Checks.env(settings.env());
        this.gateway = new Gateway(settings);
        this.hostFiles = new HostFiles(settings);
        this.project = settings.files()
                .workspace()
                .map(folder -> new Project(folder, settings))
                .orElse(null);
        settings.profiles().values().forEach(profile -> Grant.ofOperator(this).narrowedTo(profile, false, settings));
    }

    @Override
    public Session session(SessionOptions options) {
        return new CallerSession(this, options);
    }

    /** The ids of the sandboxes with this id or name, in any namespace. */
    public List<String> find(String reference) {
        return registry.all().stream()
                .filter(record -> reference.equals(record.id) || reference.equals(record.name))
                .map(record -> record.id)
                .toList();
    }

    /** A shell whose input is in TerminalInput's format. */
    public int shell(String id, String type, InputStream input, OutputStream screen) throws InterruptedException {
        SandboxRecord record = registry.locked(() -> registry.hold(
                registry.withId("", id).orElseThrow(() -> new SandboxException(NOT_FOUND, "The sandbox has ended."))));
        try (Hold hold = Hold.open(this, record)) {

            return TerminalInput.runShell(hold.running().agent(), type, input, screen);
        }
    }

    @Override
    public void allow(List<String> hosts) {
        gateway.rights().allow(HostPattern.parse(hosts));
    }

    @Override
    public void serveInside(InnerService service) {
        gateway.serveInside(service);
    }

    public void closeWith(Closeable attachment) {
        attachments.add(attachment);
    }

    @Override
    public void close() {
        for (Closeable attachment : attachments) {
            try {
                attachment.close();
            } catch (IOException e) {
                LOG.warn("A listener could not be closed: {}", e.toString());
            }
        }
        registry.close();
        supply.close();
    }
}
