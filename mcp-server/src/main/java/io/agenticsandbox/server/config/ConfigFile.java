package io.agenticsandbox.server.config;

import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The file of --config: every flag as a key, and the sections that have no flag. */
record ConfigFile(Node root) {
    static ConfigFile read(Path file) {
        Stream<String> options = Stream.of(Option.values())
                .filter(option -> option != Option.CONFIG)
                .map(Option::key);
        return new ConfigFile(Node.read(file)
                .only(Stream.concat(options, Stream.of("credentials", "profiles", "images"))
                        .toArray(String[]::new)));
    }

    Map<Option, Values.Given> settings() {
        Map<Option, Values.Given> settings = new EnumMap<>(Option.class);
        for (Option option : Option.values()) {
            Node node = root.get(option.key());
            if (node.isPresent()) {
                settings.put(option, given(option, node));
            }
        }
        return settings;
    }

    static Values.Given given(Option option, Node node) {
        List<Node> items = option.isRepeatable() ? node.items() : List.of(node);
        if (option.refusesEmptyText()
                && items.stream().anyMatch(item -> item.text().isBlank())) {
            throw Values.noValue(node.source());
        }
        boolean isPath = option.valueLabel().matches("DIR|FILE|HOST:GUEST");
        return new Values.Given(
                node.source(),
                items.stream()
                        .map(item -> isPath ? item.path().toString() : item.text())
                        .toList());
    }
}
