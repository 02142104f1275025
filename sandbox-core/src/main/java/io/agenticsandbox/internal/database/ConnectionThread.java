package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.sqlite.SQLiteErrorCode;

/**
 * One connection, used by one job at a time on a platform thread. SQLite waits for locks and for the disk in native
 * code, which on a virtual thread would block a carrier that other requests need.
 */
final class ConnectionThread {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionThread.class);

    interface Job<T> {
        T run(Connection connection) throws SQLException;
    }

    private final Connector connector;
    private final ThreadPoolExecutor executor;
    private @Nullable Connection connection;
    private volatile long jobStart;
    private volatile @Nullable Thread worker;

    ConnectionThread(Connector connector, String name) {
        this.connector = connector;
        this.executor = new ThreadPoolExecutor(
                0, 1, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), Threads.platform("database-" + name));
    }

    /** Runs a job and waits even if interrupted, so that the caller always learns whether a write happened. */
    <T> T run(Job<T> job) {
        return isInJob() ? runHere(job) : submit(() -> runHere(job));
    }

    boolean isInJob() {
        return Thread.currentThread().equals(worker);
    }

    boolean isBusyFor(Duration time) {
        return worker != null && System.nanoTime() - jobStart > time.toNanos();
    }

    /** Closes the connection, which rolls back an open transaction. The next job opens a new one. */
    void disconnect() {
        if (!isInJob()) {
            if (executor.getLargestPoolSize() > 0) {
                submit(() -> {
                    disconnect();
                    return true;
                });
            }
        } else if (connection != null) {
            try (Connection unused = connection) {
                connection = null;
            } catch (SQLException e) {
                LOG.warn("The database could not be closed: {}", e.toString());
            }
        }
    }

    private <T> T submit(Callable<T> job) {
        try {
            return Threads.awaitUninterruptibly(executor.submit(() -> {
                jobStart = System.nanoTime();
                worker = Thread.currentThread();
                try {
                    return job.call();
                } finally {
                    worker = null;
                }
            }));
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : Threads.failureOf(e);
        }
    }

    private <T> T runHere(Job<T> job) {
        try {
            if (connection == null) {
                connection = connector.open();
            }
            return job.run(connection);
        } catch (SQLException | IOException e) {
            boolean isFull =
                    e instanceof SQLException failure && failure.getErrorCode() == SQLiteErrorCode.SQLITE_FULL.code;
            throw new SandboxException(
                    isFull ? QUOTA_EXCEEDED : INTERNAL,
                    "The server's database " + connector.file() + " cannot be used (" + e.getMessage()
                            + "). Ask the operator to check its disk.",
                    e);
        }
    }
}
