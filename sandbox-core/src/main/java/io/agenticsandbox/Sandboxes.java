package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The sandboxes of one server. No machine outlives it, even if the JVM is killed. */
public interface Sandboxes extends AutoCloseable {
    static Sandboxes open(Settings settings) {
        return Host.with(settings).open();
    }

    /** A session whose own sandbox ends with it. */
    default Session session() {
        return session(SessionOptions.defaults());
    }

    Session session(SessionOptions options);

    /** Adds to the hosts that the operator allows. */
    void allow(List<String> hosts);

    /** From now on, sandboxes that may spawn children reach this service. */
    void serveInside(InnerService service);

    Tokens tokens();

    /** The caller must have made sure that the operator asks. */
    default Administration administration() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This server has no operator's view.");
    }

    /** For a caller inside a sandbox, that sandbox's. */
    Tenant tenantOf(SessionOptions caller);

    /** Counts one request against the rate of the caller's tenant, or refuses it. */
    void countRequest(SessionOptions caller);

    /** Hears every tenant's events, on the thread that causes them. */
    void listen(Consumer<Event> listener);

    Statistics statistics() throws InterruptedException;

    /** While it drains, new sandboxes are refused, and those that exist go on. */
    void setDraining(boolean draining);

    boolean isDraining();

    /** False while it cannot serve requests. Draining is reported by {@link #isDraining}. */
    default boolean isReady() {
        return true;
    }

    /** Gives the number of calls that still run when none does, or when the time is up. */
    int awaitCalls(Duration timeout) throws InterruptedException;

    /** Ends every machine, and deletes every sandbox that is not durable. */
    @Override
    void close();
}
