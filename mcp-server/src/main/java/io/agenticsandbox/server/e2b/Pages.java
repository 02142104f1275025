package io.agenticsandbox.server.e2b;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Cuts a list into E2B's pages. A page's token is the sort key of its last item, so it stays valid if that item is deleted. */
final class Pages {
    private static final int DEFAULT_LIMIT = 100;

    private Pages() {}

    static String keyOf(Instant time, String id) {
        return String.format(Locale.ROOT, "%019d-%s", ChronoUnit.MICROS.between(Instant.EPOCH, time), id);
    }

    /** Newest first, unless the query asks for the other order. Sets the header for the next page. */
    static <T> List<T> select(E2bCall call, Stream<T> all, Function<T, String> key) {
        long limit = call.number("limit").orElse((long) DEFAULT_LIMIT);
        if (limit < 1) {
            throw new E2bException(400, "limit must be at least 1.");
        }
        Comparator<String> order =
                call.query("order").equals(Optional.of("asc")) ? Comparator.naturalOrder() : Comparator.reverseOrder();
        Optional<String> after = call.query("nextToken");
        List<T> rest = all.filter(item -> after.isEmpty() || order.compare(key.apply(item), after.get()) > 0)
                .sorted(Comparator.comparing(key, order))
                .toList();
        if (rest.size() <= limit) {
            return rest;
        }
        List<T> page = rest.subList(0, (int) limit);
        call.response().setHeader("X-Next-Token", key.apply(page.getLast()));
        return page;
    }
}
