package io.agenticsandbox;

import java.util.List;

/** The sandboxes of one server. None outlives it, even if the JVM is killed. */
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

    /** Ends every sandbox and deletes its files. */
    @Override
    void close();
}
