package io.agenticsandbox;

import java.util.function.Consumer;

/** The one step behind every {@code with} method of the immutable option classes. */
final class Copies {
    interface Cloner {
        Object copy() throws CloneNotSupportedException;
    }

    private Copies() {}

    @SuppressWarnings("unchecked")
    static <T> T changed(Cloner original, Consumer<T> change) {
        try {
            T copy = (T) original.copy();
            change.accept(copy);
            return copy;
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }
}
