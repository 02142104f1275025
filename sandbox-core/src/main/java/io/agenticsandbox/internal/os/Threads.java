package io.agenticsandbox.internal.os;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadFactory;

/** Blocking code runs on virtual threads; native blocking I/O would pin their carriers, so it gets platform threads. */
public final class Threads {
    private static final long STACK_BYTES = 512 << 10;

    private Threads() {}

    public static ThreadFactory platform(String name) {
        return Thread.ofPlatform()
                .name(name + "-", 1)
                .daemon()
                .stackSize(STACK_BYTES)
                .factory();
    }

    public static <T> CompletableFuture<T> inBackground(Callable<T> job) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread.startVirtualThread(() -> {
            try {
                result.complete(job.call());
            } catch (Throwable failure) {
                result.completeExceptionally(failure);
            }
        });
        return result;
    }

    /** Waits for a bounded job that must not be left half done. An interrupt stays pending. */
    public static <T> T awaitUninterruptibly(Future<T> job) throws ExecutionException {
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return job.get();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** The failure of a background job, as its caller should throw it. */
    public static SandboxException failureOf(ExecutionException wrapper) {
        Throwable cause = requireNonNullElse(wrapper.getCause(), wrapper);
        return cause instanceof SandboxException known
                ? new SandboxException(known.code(), String.valueOf(known.getMessage()), known)
                : new SandboxException(
                        INTERNAL, cause + ". Try again; `agentic-sandbox doctor` checks the host.", cause);
    }

    /** A step that waits. */
    public interface Step {
        void run() throws IOException, InterruptedException;
    }

    /** Runs a bounded step to its end, whatever happens to the caller. An interrupt stays pending. */
    public static void finish(Step step) throws IOException {
        try {
            awaitUninterruptibly(inBackground(() -> {
                step.run();
                return true;
            }));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }
}
