package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.stream.Stream;

/** Runs git inside a sandbox. Its output is untrusted. */
record GuestGit(Agent agent, String folder) implements Git {
    static GuestGit of(Agent agent, String repository) {
        return new GuestGit(agent, GuestLayout.WORKSPACE + "/" + repository);
    }

    @Override
    public void run(List<String> arguments, InputStream input, OutputStream output, long maxBytes)
            throws IOException, InterruptedException {
        Archives.pipe(
                agent,
                folder,
                Stream.concat(Stream.of("git"), arguments.stream()).toList(),
                input,
                output,
                maxBytes);
    }
}
