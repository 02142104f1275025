package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.schema.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a Dockerfile of one stage into instructions, and refuses what a build could not honour. */
public final class DockerfileParser {
    /** They describe a container's main process or its metadata, and a sandbox has neither. */
    public static final Set<String> WITHOUT_EFFECT =
            Set.of("CMD", "ENTRYPOINT", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "STOPSIGNAL", "VOLUME");

    private static final Set<String> WITH_EFFECT =
            Set.of("ADD", "ARG", "COPY", "ENV", "FROM", "RUN", "SHELL", "USER", "WORKDIR");
    private static final Pattern FLAG = Pattern.compile("--([\\w-]+)(?:=(\\S*))?\\s*");
    private static final Pattern HERE_DOCUMENT = Pattern.compile("(^|\\s)\\d?<<-?[\"']?[A-Za-z_]");
    private static final int MAX_LENGTH = 1 << 20;

    /** The keyword is in capitals. Variables in the flags and the arguments are not yet expanded. */
    public record Instruction(int line, String keyword, Map<String, String> flags, String arguments) {
        /** The arguments, if they are written as a JSON list of strings. */
        public Optional<List<String>> asList() {
            try {
                return Json.parse(arguments.getBytes(UTF_8)) instanceof List<?> words
                                && words.stream().allMatch(String.class::isInstance)
                        ? Optional.of(words.stream().map(String::valueOf).toList())
                        : Optional.empty();
            } catch (IOException notJson) {
                return Optional.empty();
            }
        }

        public SandboxException refusal(ErrorCode code, String reason) {
            return new SandboxException(code, "Dockerfile, line " + line + ": " + reason);
        }
    }

    /** What follows FROM. The globals are the values of the ARGs before it. */
    public record Stage(String base, Map<String, String> globals, List<Instruction> instructions) {}

    private DockerfileParser() {}

    public static Stage parse(String text, Map<String, String> arguments) {
        if (text.length() > MAX_LENGTH || text.contains("\0")) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A Dockerfile is UTF-8 text of at most 1 MiB. Save it as UTF-8.");
        }
        List<Instruction> instructions = split(text.replaceFirst("^\uFEFF", ""));
        Map<String, String> globals = new HashMap<>(Map.of("TARGETOS", "linux", "TARGETARCH", Platform.architecture()));
        globals.put("TARGETPLATFORM", "linux/" + globals.get("TARGETARCH"));
        globals.put("BUILDPLATFORM", "linux/" + globals.get("TARGETARCH"));
        for (int index = 0; index < instructions.size(); index++) {
            Instruction instruction = instructions.get(index);
            if (instruction.keyword().equals("FROM")) {
                List<Instruction> rest = instructions.subList(index + 1, instructions.size());
                rest.forEach(DockerfileParser::check);
                return new Stage(baseOf(instruction, globals), globals, rest);
            }
            if (!instruction.keyword().equals("ARG")) {
                throw instruction.refusal(INVALID_ARGUMENT, "only ARG may come before FROM.");
            }
            globals.putAll(declared(instruction, globals, arguments, Map.of()));
        }
        throw new SandboxException(INVALID_ARGUMENT, "The Dockerfile has no FROM.");
    }

    /** The values that an ARG gives. The caller's come first, then the instruction's own, then those from before FROM. */
    public static Map<String, String> declared(
            Instruction instruction,
            Map<String, String> variables,
            Map<String, String> arguments,
            Map<String, String> globals) {
        Map<String, String> values = new HashMap<>();
        for (String word : new DockerfileWords(instruction, variables).split()) {
            List<String> parts = List.of(word.split("=", 2));
            String value =
                    arguments.getOrDefault(parts.getFirst(), parts.size() == 2 ? parts.getLast() : globals.get(word));
            if (value != null) {
                values.put(parts.getFirst(), value);
            }
        }
        return values;
    }

    private static String baseOf(Instruction from, Map<String, String> globals) {
        DockerfileWords words = new DockerfileWords(from, globals);
        from.flags().forEach((flag, value) -> {
            if (!flag.equals("platform")
                    || !words.expand(value).startsWith(String.valueOf(globals.get("TARGETPLATFORM")))) {
                throw unsupported(
                        from, "FROM --" + flag + "=" + value, "Images are built for this host's architecture.");
            }
        });
        String base = words.split().stream().findFirst().orElse("");
        if (base.isEmpty() || base.equals("scratch")) {
            throw unsupported(from, "FROM " + base, "Name an image, such as busybox.");
        }
        return base;
    }

    private static void check(Instruction instruction) {
        String keyword = instruction.keyword();
        if (WITHOUT_EFFECT.contains(keyword)) {
            return;
        }
        if (keyword.equals("FROM")) {
            throw unsupported(
                    instruction,
                    "a second FROM (a multi-stage build)",
                    "Build the image with Docker, and name it as the image.");
        }
        if (!WITH_EFFECT.contains(keyword)) {
            throw unsupported(instruction, Clip.of(keyword).within(40), "Remove it.");
        }
        if (instruction.arguments().isEmpty()
                || (keyword.equals("SHELL")
                        && instruction.asList().orElse(List.of()).isEmpty())) {
            throw instruction.refusal(INVALID_ARGUMENT, keyword + " lacks its arguments.");
        }
        boolean copies = keyword.equals("COPY") || keyword.equals("ADD");
        instruction.flags().forEach((flag, value) -> {
            // A cache only saves time.
            boolean isCache = keyword.equals("RUN")
                    && flag.equals("mount")
                    && value.matches("(.*,)?type=cache(,.*)?")
                    && !value.contains("from=");
            if (!isCache && !(copies && flag.matches("chown|chmod|link"))) {
                throw unsupported(instruction, keyword + " --" + flag, "Remove it, or build the image with Docker.");
            }
        });
        String unquoted = instruction.arguments().replaceAll("(?<!<<-?)('[^']*'|\"[^\"]*\")|\\$\\(\\(.*?\\)\\)", "");
        if ((copies || keyword.equals("RUN")) && HERE_DOCUMENT.matcher(unquoted).find()) {
            throw unsupported(instruction, "a here-document (<<)", "Put the text in a file, and COPY it.");
        }
        if (keyword.equals("ADD") && instruction.arguments().matches(".*(://|git@).*")) {
            throw unsupported(instruction, "ADD with a URL", "Download it in a RUN.");
        }
    }

    private static List<Instruction> split(String text) {
        List<Instruction> instructions = new ArrayList<>();
        StringBuilder joined = new StringBuilder();
        List<String> lines = text.lines().toList();
        int first = 0;
        for (int index = 0; index < lines.size(); index++) {
            String line = lines.get(index);
            if (instructions.isEmpty() && line.matches("(?i)\\s*#\\s*escape\\s*=\\s*`\\s*")) {
                throw unsupported(
                        new Instruction(index + 1, "", Map.of(), ""), "the escape directive", "Use backslashes.");
            }
            if (line.isBlank() || line.stripLeading().startsWith("#")) {
                continue;
            }
            first = joined.isEmpty() ? index + 1 : first;
            String stripped = line.stripTrailing();
            boolean goesOn = stripped.endsWith("\\");
            joined.append(stripped, 0, stripped.length() - (goesOn ? 1 : 0));
            if (!goesOn) {
                instructions.add(instruction(first, joined.toString()));
                joined.setLength(0);
            }
        }
        if (!joined.toString().isBlank()) {
            instructions.add(instruction(first, joined.toString()));
        }
        return instructions;
    }

    private static Instruction instruction(int line, String text) {
        List<String> parts = List.of(text.strip().split("\\s+", 2));
        String rest = parts.size() == 2 ? parts.getLast() : "";
        Map<String, String> flags = new HashMap<>();
        for (Matcher flag = FLAG.matcher(rest); flag.lookingAt(); flag = FLAG.matcher(rest)) {
            // Of several mounts, keeps a non-cache mount, because only cache mounts can be ignored.
            flags.merge(
                    flag.group(1),
                    Objects.toString(flag.group(2), ""),
                    (earlier, later) -> earlier.contains("type=cache") ? later : earlier);
            rest = rest.substring(flag.end());
        }
        return new Instruction(line, parts.getFirst().toUpperCase(Locale.ROOT), flags, rest);
    }

    private static SandboxException unsupported(Instruction instruction, String what, String remedy) {
        return instruction.refusal(UNSUPPORTED, what + " is not supported. " + remedy);
    }
}
