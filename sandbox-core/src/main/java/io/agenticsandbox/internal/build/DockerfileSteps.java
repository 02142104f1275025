package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.image.DockerfileParser;
import io.agenticsandbox.internal.image.DockerfileParser.Instruction;
import io.agenticsandbox.internal.image.DockerfileWords;
import io.agenticsandbox.internal.image.ImageConfig;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Carries out a Dockerfile's instructions in the sandbox of a build. */
final class DockerfileSteps {
    private static final int MAX_TITLE_LENGTH = 200;

    private final BuildSandbox sandbox;
    private final ImageRecipe.Dockerfile source;
    private final Consumer<String> log;
    private final Map<String, String> environment;
    private final Map<String, String> arguments = new HashMap<>();
    private List<String> shell = List.of("/bin/sh", "-c");
    private String user;
    private String workdir;

    DockerfileSteps(BuildSandbox sandbox, ImageRecipe.Dockerfile source, ImageConfig base, Consumer<String> log) {
        this.sandbox = sandbox;
        this.source = source;
        this.log = log;
        this.environment = new TreeMap<>(base.environment());
        this.environment.put("PATH", base.path());
        this.user = base.user().isEmpty() ? "root" : base.user();
        this.workdir = base.workdir();
    }

    /** Gives the configuration of the image. */
    ImageConfig run() throws InterruptedException {
        DockerfileParser.Stage stage = DockerfileParser.parse(source.text(), source.arguments());
        helper(
                "Unpacking the build context",
                List.of("unpack"),
                new ByteArrayInputStream(Base64.getDecoder().decode(source.contextBase64())));
        for (Instruction instruction : stage.instructions()) {
            String name = "Line " + instruction.line() + " (" + titleOf(instruction) + ")";
            log.accept(
                    DockerfileParser.WITHOUT_EFFECT.contains(instruction.keyword())
                            ? name + " has no effect in a sandbox"
                            : name);
            DockerfileWords words = new DockerfileWords(instruction, variables());
            switch (instruction.keyword()) {
                case "ARG" ->
                    arguments.putAll(
                            DockerfileParser.declared(instruction, variables(), source.arguments(), stage.globals()));
                case "ENV" -> set(instruction, words);
                case "SHELL" -> shell = instruction.asList().orElseThrow();
                case "USER" -> user = words.expand(instruction.arguments());
                case "WORKDIR" -> {
                    workdir = absolute(words.expand(instruction.arguments()));
                    helper(name, List.of("workdir", workdir, user), InputStream.nullInputStream());
                }
                case "COPY", "ADD" -> copy(name, instruction, words);
                case "RUN" ->
                    sandbox.runAs(
                            name,
                            instruction
                                    .asList()
                                    .orElseGet(() -> Stream.concat(shell.stream(), Stream.of(instruction.arguments()))
                                            .toList()),
                            user,
                            absolute("."),
                            variables());
                default -> {}
            }
        }
        // Also fails for a user that the image lacks.
        helper("Giving /workspace to the image's user", List.of("own", user), InputStream.nullInputStream());
        return new ImageConfig(environment, user, workdir);
    }

    private Map<String, String> variables() {
        Map<String, String> variables = new HashMap<>(arguments);
        variables.putAll(environment);
        return variables;
    }

    private void set(Instruction instruction, DockerfileWords words) {
        List<String> parts = List.of(instruction.arguments().split("\\s+", 2));
        boolean isOldForm = parts.size() == 2 && !parts.getFirst().contains("=");
        for (String pair :
                isOldForm ? List.of(parts.getFirst() + "=" + words.expand(parts.getLast())) : words.split()) {
            int equals = pair.indexOf('=');
            if (equals < 1) {
                throw instruction.refusal(INVALID_ARGUMENT, "ENV needs NAME=VALUE.");
            }
            environment.put(pair.substring(0, equals), pair.substring(equals + 1));
        }
    }

    private void copy(String name, Instruction instruction, DockerfileWords words) throws InterruptedException {
        List<String> paths = instruction
                .asList()
                .map(list -> list.stream().map(words::expand).toList())
                .orElseGet(words::split);
        if (paths.size() < 2) {
            throw instruction.refusal(INVALID_ARGUMENT, instruction.keyword() + " needs a source and a destination.");
        }
        String target = absolute(paths.getLast()) + (paths.getLast().matches("(.*/)?\\.?") ? "/" : "");
        List<String> command = new ArrayList<>(List.of(
                instruction.keyword().toLowerCase(Locale.ROOT),
                target,
                words.expand(instruction.flags().getOrDefault("chown", "0:0")),
                words.expand(instruction.flags().getOrDefault("chmod", ""))));
        command.addAll(paths.subList(0, paths.size() - 1));
        helper(name, command, InputStream.nullInputStream());
    }

    private void helper(String name, List<String> words, InputStream input) throws InterruptedException {
        sandbox.runTool(name, AgentBundle.dockerfileCommand(words), input);
    }

    private String absolute(String path) {
        Deque<String> names = new ArrayDeque<>();
        for (String name : (path.startsWith("/") ? path : workdir + "/" + path).split("/", -1)) {
            if (name.equals("..")) {
                names.pollLast();
            } else if (!name.isEmpty() && !name.equals(".")) {
                names.add(name);
            }
        }
        return "/" + String.join("/", names);
    }

    /** Returns the instruction's title, which omits variable values. */
    private static String titleOf(Instruction instruction) {
        return instruction.keyword().matches("ENV|ARG")
                ? instruction.keyword()
                : Clip.of(instruction.keyword() + " " + instruction.arguments())
                        .within(MAX_TITLE_LENGTH)
                        .replaceAll("\\s+", " ");
    }
}
