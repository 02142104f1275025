package io.agenticsandbox.internal.storage.workspace;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.jgit.attributes.Attribute;
import org.eclipse.jgit.attributes.AttributesNode;
import org.eclipse.jgit.attributes.AttributesRule;

/** Finds the `filter` attribute of a path from the host's files. See gitattributes(5). */
final class FilterAttributes {
    private static final String MACRO = "[attr]";

    private final Path root;
    private final List<AttributesRule> global;
    private final List<AttributesRule> local;
    private final Map<String, List<AttributesRule>> byFolder = new HashMap<>();
    private final Map<String, Attribute> macros = new HashMap<>();

    /** The local file is info/attributes, which beats all others. Every other file beats the global one. */
    FilterAttributes(Path root, Path globalFile, Path localFile) throws IOException {
        this.root = root;
        this.global = read(globalFile);
        this.local = read(localFile);
        for (List<AttributesRule> rules : List.of(global, rulesIn(""), local)) {
            for (AttributesRule rule : rules) {
                if (rule.getPattern().startsWith(MACRO)) {
                    filterIn(rule)
                            .ifPresent(filter -> macros.put(rule.getPattern().substring(MACRO.length()), filter));
                }
            }
        }
    }

    Optional<String> filterOf(String path) throws IOException {
        List<Attribute> found = new ArrayList<>(matching(global, path));
        found.addAll(matching(rulesIn(""), path));
        for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
            if (!Files.isDirectory(root.resolve(path.substring(0, slash)), NOFOLLOW_LINKS)) {
                break;
            }
            found.addAll(matching(rulesIn(path.substring(0, slash)), path.substring(slash + 1)));
        }
        found.addAll(matching(local, path));
        return found.isEmpty()
                ? Optional.empty()
                : Optional.ofNullable(found.getLast().getValue());
    }

    private List<Attribute> matching(List<AttributesRule> rules, String path) {
        return rules.stream()
                .filter(rule -> !rule.getPattern().startsWith(MACRO) && rule.isMatch(path, false))
                .flatMap(rule -> filterIn(rule).stream())
                .toList();
    }

    private Optional<Attribute> filterIn(AttributesRule rule) {
        Attribute last = null;
        for (Attribute attribute : rule.getAttributes()) {
            if (attribute.getKey().equals("filter")) {
                last = attribute;
            } else if (attribute.getState() == Attribute.State.SET && macros.containsKey(attribute.getKey())) {
                last = macros.get(attribute.getKey());
            }
        }
        return Optional.ofNullable(last);
    }

    private List<AttributesRule> rulesIn(String folder) throws IOException {
        List<AttributesRule> rules = byFolder.get(folder);
        if (rules == null) {
            Path file = root.resolve(folder).resolve(".gitattributes");
            rules = Files.isSymbolicLink(file) ? List.of() : read(file);
            byFolder.put(folder, rules);
        }
        return rules;
    }

    private static List<AttributesRule> read(Path file) throws IOException {
        AttributesNode node = new AttributesNode();
        if (Files.isRegularFile(file)) {
            try (InputStream content = Files.newInputStream(file)) {
                node.parse(content);
            }
        }
        return node.getRules();
    }
}
