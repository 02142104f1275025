package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** The sandboxes of one server. No machine outlives the server, even if the JVM is killed. */
public interface Sandboxes extends AutoCloseable {
    static Sandboxes open(Settings settings) {
        return Host.with(settings).open();
    }

    /** Opens a session whose default sandbox ends when the session does. */
    default Session session() {
        return session(SessionOptions.defaults());
    }

    Session session(SessionOptions options);

    /** Adds to the hosts that the operator allows. */
    void allow(List<String> hosts);

    /** From now on, sandboxes that may spawn children reach this service. */
    void serveInside(InnerService service);

    Tokens tokens();

    /** Returns the operator's controls. The caller must first verify that the request comes from the operator. */
    default Administration administration() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This server has no operator's view.");
    }

    /** Returns the caller's tenant. A caller inside a sandbox has that sandbox's tenant. */
    Tenant tenantOf(SessionOptions caller);

    /** Counts one request against the rate limit of the caller's tenant, and refuses a request over the limit. */
    void countRequest(SessionOptions caller);

    /** Registers a listener for all tenants' events. The listener runs on the thread that causes the event. */
    void listen(Consumer<Event> listener);

    Statistics statistics() throws InterruptedException;

    /** While the server is draining, it refuses new sandboxes, and existing sandboxes keep running. */
    void setDraining(boolean draining);

    boolean isDraining();

    /** Returns false while the server cannot serve requests. Draining is reported by {@link #isDraining}. */
    default boolean isReady() {
        return true;
    }

    /** Waits until no call is running or the timeout expires, and returns the number of calls still running. */
    int awaitCalls(Duration timeout) throws InterruptedException;

    /** Ends every machine, and deletes every sandbox that is not durable. */
    @Override
    void close();
}
