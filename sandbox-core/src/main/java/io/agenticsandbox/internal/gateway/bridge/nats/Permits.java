package io.agenticsandbox.internal.gateway.bridge.nats;

/** An amount that threads take from and give back to, without ever waiting. */
final class Permits {
    private final long most;
    private long taken;

    Permits(long most) {
        this.most = most;
    }

    long most() {
        return most;
    }

    synchronized boolean tryTake(long amount) {
        if (taken + amount > most) {
            return false;
        }
        taken += amount;
        return true;
    }

    synchronized void giveBack(long amount) {
        taken -= amount;
    }
}
