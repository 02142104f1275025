package io.agenticsandbox.server.http;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Settings;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.mcp.Instructions;
import io.agenticsandbox.server.mcp.McpService;
import io.agenticsandbox.server.tools.Toolbox;
import io.agenticsandbox.server.web.BodyBudget;

/** The services that the transports expose, to callers inside and outside sandboxes. */
public record Services(Settings settings, Sandboxes sandboxes, McpService mcp, BodyBudget bodies, boolean answersE2b) {
    public static Services of(Configuration configuration, Sandboxes sandboxes) {
        return of(configuration, sandboxes, BodyBudget.ofHeap());
    }

    public static Services of(Configuration configuration, Sandboxes sandboxes, BodyBudget bodies) {
        Settings settings = configuration.settings();
        McpService mcp = new McpService(
                sandboxes,
                new Toolbox(settings, configuration.coreToolsOnly()),
                Instructions.of(settings, configuration.scopedToCall()),
                configuration.scopedToCall());
        Services services = new Services(
                settings, sandboxes, mcp, bodies, configuration.values().isOn(Option.E2B));
        sandboxes.serveInside(new InnerServer(services));
        return services;
    }
}
