package io.agenticsandbox;

import java.util.List;
import java.util.Optional;

/** A running sandbox, held for some calls. Closing it lets go of it, and destroys it only if it is ephemeral. */
public interface Sandbox extends AutoCloseable {
    String id();

    Optional<String> name();

    /** Whether acquiring it made it. */
    boolean created();

    /** Sentences that the caller needs, gathered since it was acquired: a limit was hit, state was lost. */
    List<String> notices();

    RunResult run(Work work) throws InterruptedException;

    FilePage read(FileRead request) throws InterruptedException;

    WrittenFile write(FileWrite request, byte[] content) throws InterruptedException;

    /** Starts a sandbox that ends no later than this one. */
    Sandbox spawn(SandboxOptions options) throws InterruptedException;

    @Override
    void close();
}
