package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.events.EventBus;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.lifecycle.admission.ServerPolicy;
import io.agenticsandbox.internal.os.Scheduler;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.storage.workspace.Project;
import org.jspecify.annotations.Nullable;

/**
 * The lower-layer services that the lifecycle depends on.
 *
 * @param project the user's project, if the server has --workspace
 */
public record Environment(
        Settings settings,
        MachineProvider provider,
        Gateway gateway,
        EventBus eventBus,
        ServerPolicy policy,
        @Nullable Project project,
        Scheduler scheduler) {}
