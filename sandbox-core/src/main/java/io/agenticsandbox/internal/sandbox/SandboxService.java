package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.pool.Supply;

/** The sandboxes of one server, and what its sessions and leases share. */
public final class SandboxService implements Sandboxes {
    final Settings settings;
    final Supply supply;
    final Registry registry;

    public SandboxService(Settings settings, Supply supply) {
        this.settings = settings;
        this.supply = supply;
        this.registry = new Registry(settings);
    }

    @Override
    public Session session(SessionOptions options) {
        return new CallerSession(this, options);
    }

    @Override
    public void close() {
        registry.close();
        supply.close();
    }
}
