package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.config.Option;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Parses well-formed flags without picocli, whose loading would double the time that a client waits for its tools. */
final class PlainFlags {
    private PlainFlags() {}

    /** Returns empty for any other arguments. picocli then parses them or reports the error. */
    static Optional<Map<Option, List<String>>> read(List<String> words) {
        Map<Option, List<String>> given = new EnumMap<>(Option.class);
        Iterator<String> rest = words.iterator();
        while (rest.hasNext()) {
            String[] parts = rest.next().split("=", 2);
            Option option = Stream.of(Option.values())
                    .filter(known -> known.flag().equals(parts[0]))
                    .findFirst()
                    .orElse(null);
            if (option == null || (option.isSwitch() ? parts.length == 2 : parts.length == 1 && !rest.hasNext())) {
                return Optional.empty();
            }
            String value = option.isSwitch() ? "true" : parts.length == 2 ? parts[1] : rest.next();
            if (value.startsWith("-")) {
                return Optional.empty();
            }
            given.computeIfAbsent(option, unused -> new ArrayList<>()).add(value);
        }
        return Optional.of(given);
    }
}
