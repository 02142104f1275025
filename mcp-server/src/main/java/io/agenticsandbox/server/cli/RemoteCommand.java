package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;

/** A command that manages a running server's sandboxes, through its REST API. */
abstract class RemoteCommand extends ConfiguredCommand {
    abstract void run(RestClient server) throws IOException, InterruptedException;

    static String pathOf(String sandbox) {
        return "/sandboxes/" + RestClient.encoded(sandbox);
    }

    @Override
    final int run(Values values) throws IOException, InterruptedException {
        run(ServerAddress.connect(values));
        return 0;
    }
}
