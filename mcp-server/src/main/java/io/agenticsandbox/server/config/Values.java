package io.agenticsandbox.server.config;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SecretValue;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.schema.Suggestions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads each option's typed value. The order of precedence is flags, variables, config file, spec, default. */
public final class Values {
    public static final String TOKEN_VARIABLE = Option.VARIABLE_PREFIX + "TOKEN";

    private static final List<String> OTHER_VARIABLES = List.of(TOKEN_VARIABLE, Option.VARIABLE_PREFIX + "JAVA_OPTS");

    /** A value that the user gave, and its source for error messages. */
    record Given(String source, List<String> texts) {}

    private final Map<Option, Given> given = new EnumMap<>(Option.class);

    private final Map<String, String> environment;
    private final Optional<ConfigFile> config;
    private final Optional<Spec> spec;

    public Values(Map<Option, List<String>> flags, Map<String, String> environment) {
        this.environment = environment;
        flags.forEach((option, texts) -> given.put(option, new Given(option.flag(), texts)));
        for (Option option : Option.values()) {
            String text = environment.getOrDefault(option.variable(), "");
            if (!text.isEmpty()) {
                given.putIfAbsent(
                        option,
                        new Given(option.variable(), option.isRepeatable() ? List.of(text.split(",")) : List.of(text)));
            }
        }
        refuseMisspeltVariables(environment.keySet());
        given.forEach((option, value) -> {
            if (option.refusesEmptyText() && value.texts().stream().anyMatch(String::isBlank)) {
                throw noValue(value.source());
            }
        });
        config = path(Option.CONFIG).map(ConfigFile::read);
        config.ifPresent(file -> file.settings().forEach(given::putIfAbsent));
        spec = path(Option.SPEC).map(Spec::read);
        spec.ifPresent(file -> file.settings()
                .forEach((option, value) -> given.merge(
                        option,
                        value,
                        (first, second) -> option.isRepeatable()
                                ? new Given(
                                        first.source(),
                                        Stream.concat(first.texts().stream(), second.texts().stream())
                                                .toList())
                                : first)));
        Stream.of(Option.values())
                .filter(option -> option.restricts() && !isGiven(option))
                .forEach(this::checkNotEmpty);
    }

    /**
     * Keeps an empty variable or key from lifting a restriction. An empty list means none; other empty values fail.
     */
    private void checkNotEmpty(Option option) {
        Optional<String> source = environment.containsKey(option.variable())
                ? Optional.of(option.variable())
                : config.map(file -> file.root().get(option.key()))
                        .filter(Node::isNull)
                        .map(Node::source);
        if (source.isPresent() && !option.isRepeatable()) {
            throw noValue(source.get());
        }
        source.ifPresent(empty -> given.put(option, new Given(empty, List.of())));
    }

    static InvalidValueException noValue(String source) {
        return new InvalidValueException(source + " has no value. Give it one, or remove it.");
    }

    Optional<Spec> spec() {
        return spec;
    }

    /** The entries of a part of the config file that has no flag. */
    List<Node> section(String key) {
        return config.map(file -> file.root().get(key).members()).orElse(List.of());
    }

    Optional<String> variable(String name) {
        return Optional.ofNullable(environment.get(name)).filter(value -> !value.isEmpty());
    }

    SecretValue secret(String name) {
        return SecretValue.of(variable(name)
                .orElseThrow(() -> new InvalidValueException(
                        "The variable " + quote(name) + " should hold a secret, and the server has none by that name."))
                .strip());
    }

    public List<String> profileNames() {
        return section("profiles").stream().map(Node::key).toList();
    }

    public boolean isGiven(Option option) {
        return given.containsKey(option);
    }

    /** The same settings as flags, for a server that this process starts. */
    public List<String> asFlags() {
        List<String> flags = new ArrayList<>();
        given.forEach((option, value) -> value.texts().forEach(text -> flags.add(option.flag() + "=" + text)));
        return flags;
    }

    public List<String> texts(Option option) {
        Given value = given.get(option);
        return value == null ? List.of() : value.texts();
    }

    public String text(Option option) {
        return texts(option).isEmpty() ? option.defaultValue() : texts(option).getLast();
    }

    public Optional<Path> path(Option option) {
        return text(option).isEmpty() ? Optional.empty() : Optional.of(toPath(text(option)));
    }

    /** Folders that must exist. */
    public List<Path> folders(Option option) {
        List<Path> folders = texts(option).stream()
                .map(text -> toPath(text).toAbsolutePath().normalize())
                .toList();
        folders.stream()
                .filter(folder -> !Files.isDirectory(folder))
                .findFirst()
                .ifPresent(missing -> {
                    throw new InvalidValueException(source(option) + " must be a folder, and " + missing + " is none.");
                });
        return folders;
    }

    public String choice(Option option, List<String> allowed) {
        String word = text(option).strip().toLowerCase(Locale.ROOT);
        if (!allowed.contains(word)) {
            throw new InvalidValueException(source(option) + " must be one of " + String.join(", ", allowed) + ", not "
                    + quote(text(option)) + "." + Suggestions.didYouMean(word, allowed));
        }
        return word;
    }

    public boolean isOn(Option option) {
        return List.of("true", "yes", "1").contains(choice(option, List.of("true", "false", "yes", "no", "1", "0")));
    }

    public int count(Option option, int least, int most) {
        String digits = text(option).strip();
        if (!digits.matches("\\d{1,9}") || Integer.parseInt(digits) < least || Integer.parseInt(digits) > most) {
            throw wrong(option, "a whole number from " + least + " to " + most);
        }
        return Integer.parseInt(digits);
    }

    public long size(Option option, long least) {
        long bytes = Quantities.parseSize(source(option), text(option));
        if (bytes < least) {
            throw wrong(option, "at least " + Quantities.formatSize(least) + " (a bare number counts bytes)");
        }
        return bytes;
    }

    public Duration duration(Option option) {
        Duration duration = Quantities.parseDuration(source(option), text(option));
        if (duration.isZero()) {
            throw wrong(option, "longer than 0");
        }
        return duration;
    }

    /** Empty for `never`. */
    public Optional<Duration> durationOrNever(Option option, Optional<Duration> unlessGiven) {
        if (!isGiven(option)) {
            return unlessGiven;
        }
        return text(option).strip().equalsIgnoreCase("never") ? Optional.empty() : Optional.of(duration(option));
    }

    public InvalidValueException wrong(Option option, String wanted) {
        return new InvalidValueException(source(option) + " must be " + wanted + ", not " + quote(text(option)) + ".");
    }

    private String source(Option option) {
        Given value = given.get(option);
        return value == null ? option.flag() : value.source();
    }

    /** Expands a leading tilde, because clients pass arguments without a shell. */
    public static Path toPath(String text) {
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        return Path.of(text.equals("~") || text.startsWith("~/") ? home + text.substring(1) : text);
    }

    /**
     * Rejects only near misses, because other software sets variables with our prefix, as Kubernetes does for a
     * service.
     */
    private static void refuseMisspeltVariables(Set<String> names) {
        List<String> known = Stream.concat(Stream.of(Option.values()).map(Option::variable), OTHER_VARIABLES.stream())
                .toList();
        for (String name : names) {
            if (name.startsWith(Option.VARIABLE_PREFIX) && !known.contains(name)) {
                Suggestions.misspeltFrom(name, known).ifPresent(meant -> {
                    throw new InvalidValueException("There is no variable " + name + ". Did you mean " + meant + "?");
                });
            }
        }
    }
}
