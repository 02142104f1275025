package io.agenticsandbox.server.tools;

import io.agenticsandbox.Session;
import io.agenticsandbox.Work;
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
 * @param progress receives progress updates, if the caller requested them
 * @param output receives all output of a command or code, and may block to slow it down
 * @param readsOneForm the client discards a result's content, pictures included, if it has structured content
 */
public record Caller(
        Session session,
        boolean scopedToCall,
        Optional<Function<Path, URI>> downloads,
        Optional<Consumer<String>> progress,
        Optional<Work.OutputListener> output,
        boolean readsOneForm) {
    public static Caller of(Session session, boolean scopedToCall, Optional<Function<Path, URI>> downloads) {
        return new Caller(session, scopedToCall, downloads, Optional.empty(), Optional.empty(), false);
    }

    public Caller withProgress(Optional<Consumer<String>> listener) {
        return new Caller(session, scopedToCall, downloads, listener, output, readsOneForm);
    }

    public Caller withOutput(Work.OutputListener listener) {
        return new Caller(session, scopedToCall, downloads, progress, Optional.of(listener), readsOneForm);
    }

    /** Returns a copy for the client that MCP's clientInfo names. */
    public Caller withClient(String name) {
        return new Caller(session, scopedToCall, downloads, progress, output, name.equals("codex-mcp-client"));
    }
}
