package io.agenticsandbox;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Copy helpers for the {@code with} methods of the immutable option classes. */
final class Copies {
    interface Cloner {
        Object copy() throws CloneNotSupportedException;
    }

    private Copies() {}

    /**
     * An immutable copy of a caller's map. Map.copyOf takes quadratic time on keys with close hashes, such as k1, k2,
     * k3.
     */
    static Map<String, String> of(Map<String, String> original) {
        Map<String, String> copy = new LinkedHashMap<>();
        original.forEach((key, value) -> copy.put(requireNonNull(key), requireNonNull(value)));
        return Collections.unmodifiableMap(copy);
    }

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
