package io.agenticsandbox.server.cli;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.schema.ToolSchema;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.tools.Toolbox;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;

/** All that programs may be written against, as lines that stay true when something is added. */
final class PublicSurface {
    private final NavigableSet<String> lines = new TreeSet<>();

    static NavigableSet<String> current() {
        PublicSurface surface = new PublicSurface();
        Toolbox.reference().forEach(surface::addTool);
        surface.addApi(new RestSchema().openApi());
        surface.addCommands("", Main.commandLine(""));
        Stream.of(Option.values()).forEach(option -> surface.lines.add("setting " + option.key()));
        new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests()).importPackagesOf(Sandbox.class).stream()
                        .filter(type -> type.getPackageName().equals("io.agenticsandbox"))
                        .map(JavaClass::reflect)
                        .forEach(surface::addType);
        return surface.lines;
    }

    /** Whether a released line still holds. */
    static boolean holds(String line, Set<String> current) {
        int split = line.indexOf(" needs only ");
        if (split < 0) {
            // A choice between words may become any string.
            return current.contains(line)
                    || current.contains(line.replaceFirst(
                            " takes (?!(number|integer|boolean|object|array)$)\\S+$", " takes string"));
        }
        String start = line.substring(0, split) + " needs only ";
        return current.stream()
                .anyMatch(now -> now.startsWith(start) && words(line, start).containsAll(words(now, start)));
    }

    private static List<String> words(String line, String start) {
        return Pattern.compile("\\w+")
                .matcher(line.substring(start.length()))
                .results()
                .map(MatchResult::group)
                .toList();
    }

    private void addTool(ToolSchema tool) {
        String name = "tool " + tool.name();
        addSchema(name, tool.definition().object("inputSchema"));
        tool.definition().object("x-result").names().stream()
                .flatMap(fields -> Stream.of(fields.split(", ")))
                .forEach(field -> lines.add(name + " gives " + field));
    }

    private void addApi(JsonObject api) {
        api.object("paths")
                .asMap()
                .forEach((path, methods) -> JsonObject.of(methods).asMap().forEach((method, value) -> {
                    JsonObject operation = JsonObject.of(value);
                    String place = "route " + method + " " + path;
                    operation
                            .object("responses")
                            .names()
                            .forEach(status -> lines.add(place + " answers " + status
                                    + operation
                                            .object("responses")
                                            .object(status)
                                            .object("content")
                                            .object("application/json")
                                            .object("schema")
                                            .text("$ref")
                                            .replaceFirst(".*/", " ")));
                    List<JsonObject> parameters = operation.objects("parameters").stream()
                            .filter(parameter -> parameter.text("in").matches("query|header"))
                            .toList();
                    lines.add(place + "? needs only "
                            + parameters.stream()
                                    .filter(parameter -> parameter.flag("required"))
                                    .map(parameter -> parameter.text("name"))
                                    .toList());
                    parameters.forEach(
                            parameter -> addSchema(place + "?" + parameter.text("name"), parameter.object("schema")));
                    addSchema(
                            place + " body",
                            operation
                                    .object("requestBody")
                                    .object("content")
                                    .object("application/json")
                                    .object("schema"));
                }));
        JsonObject schemas = api.object("components").object("schemas");
        addSchema("spec", schemas.object("Spec"));
        schemas.names().stream()
                .filter(name -> !name.equals("Spec"))
                .forEach(name -> schemas.object(name)
                        .object("properties")
                        .names()
                        .forEach(field -> lines.add("result " + name + " gives " + field)));
    }

    private void addSchema(String place, JsonObject schema) {
        if (schema.has("properties")) {
            lines.add(place + " needs only " + schema.strings("required"));
            schema.object("properties")
                    .names()
                    .forEach(name -> addSchema(
                            place + "." + name, schema.object("properties").object(name)));
        } else if (schema.has("enum") || schema.has("x-aliases")) {
            if (!schema.has("enum")) {
                lines.add(place + " takes string");
            }
            JsonObject aliases = schema.object("x-aliases");
            Stream.of(
                            schema.strings("enum").stream(),
                            aliases.names().stream(),
                            aliases.names().stream().map(aliases::text))
                    .flatMap(values -> values)
                    .forEach(value -> lines.add(place + " takes " + value));
        } else if (schema.has("items")) {
            addSchema(place + "[]", schema.object("items"));
        } else {
            schema.objects("anyOf").forEach(choice -> addSchema(place, choice));
            schema.string("type").ifPresent(type -> lines.add(place + " takes " + type));
        }
    }

    /** Every command takes the settings, so they are listed once. */
    private void addCommands(String path, CommandLine parent) {
        Set<String> settings = Stream.of(Option.values()).map(Option::flag).collect(Collectors.toSet());
        parent.getSubcommands().forEach((name, command) -> {
            lines.add("command " + path + name);
            command.getCommandSpec().optionsMap().keySet().stream()
                    .filter(flag -> !settings.contains(flag) && !flag.matches("-h|-V|--help|--version"))
                    .forEach(flag -> lines.add("command " + path + name + " " + flag));
            addCommands(path + name + " ", command);
        });
    }

    private void addType(Class<?> type) {
        if (!Modifier.isPublic(type.getModifiers())) {
            return;
        }
        // Result records may gain components, as the package's documentation says.
        Stream<String> constructors = type.isRecord()
                ? Stream.empty()
                : Stream.of(type.getConstructors()).map(Constructor::toGenericString);
        Stream<String> methods = Stream.of(type.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers())
                        && !method.getName().matches("equals|hashCode|toString|values|valueOf"))
                .map(Method::toGenericString);
        Stream.of(
                        Stream.of(type.getName()),
                        constructors,
                        methods,
                        Stream.of(type.getFields()).map(Field::toGenericString))
                .flatMap(members -> members)
                .forEach(member -> lines.add("java "
                        + member.replaceAll("\\b(public|abstract|default|final) |\\b([a-z]+\\.)+(?=[A-Z])", "")));
    }
}
