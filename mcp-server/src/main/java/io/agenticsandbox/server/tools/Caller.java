package io.agenticsandbox.server.tools;

import io.agenticsandbox.Session;
import java.net.URI;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Who makes a call.
 *
 * @param scopedToCall a call that names no sandbox is ephemeral
 * @param downloads turns a saved file into a link, for a caller who is not on this machine
 * @param progress hears how the call is going, if the caller asked
 */
public record Caller(
        Session session,
        boolean scopedToCall,
        Optional<Function<Path, URI>> downloads,
        Optional<Consumer<String>> progress) {
    public Caller withProgress(Optional<Consumer<String>> listener) {
        return new Caller(session, scopedToCall, downloads, listener);
    }
}
