package io.agenticsandbox.server.tools;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Fork;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

/** spawn_child and checkpoint. */
final class FamilyTools {
    private static final int DEFAULT_PARALLELISM = 8;
    private static final int MAX_PICTURES = 10;

    private FamilyTools() {}

    static ToolResult spawnChild(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        List<Task> tasks = Task.of(call);
        SandboxOptions options = SandboxTools.options(arguments)
                .withEphemeral(arguments.flag("ephemeral"))
                .withInherit(call.choice("inherit", SandboxOptions.Inherit.class, SandboxOptions.Inherit.FILES));
        try (Sandbox parent = call.acquire();
                Fork fork = parent.fork(options)) {
            int atOnce = (int)
                    Math.min(tasks.size(), arguments.integer("max_concurrent").orElse((long) DEFAULT_PARALLELISM));
            fork.requireRoom(
                    tasks.stream().flatMap(task -> task.name().stream()).toList(),
                    options.isEphemeral() ? atOnce : tasks.size(),
                    arguments.has("collect")
                            || tasks.stream().anyMatch(task -> !task.files().isEmpty()));
            FanOut fanOut = new FanOut(call, parent, fork, tasks);
            List<FanOut.Outcome> outcomes;
            try {
                outcomes = fanOut.run(atOnce);
            } catch (InterruptedException | SandboxException e) {
                keepFinished(fanOut.finishedSoFar(), tasks.size(), parent, fork);
                throw e;
            }
            JsonObject fields = new JsonObject();
            if (arguments.has("tasks")) {
                fields.put(
                        "results_file",
                        resultsFile(
                                        parent,
                                        outcomes.stream()
                                                .map(FanOut.Outcome::uncut)
                                                .toList())
                                .orElse(null));
            }
            List<JsonObject> children = ChildResults.fit(
                    outcomes.stream().map(FanOut.Outcome::fields).toList());
            fields.put("children", children).putIfSet("truncated", children.size() < outcomes.size());
            return ToolResult.in(parent, fields)
                    .with(outcomes.stream()
                            .flatMap(outcome -> outcome.pictures().stream())
                            .limit(MAX_PICTURES)
                            .toList());
        }
    }

    static ToolResult checkpoint(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        String action = arguments.text("action");
        if (arguments.has("from") && !action.equals("restore")) {
            throw new InvalidValueException("from goes with the action restore.");
        }
        if (action.equals("undo") && arguments.has("name")) {
            throw new InvalidValueException("The action undo takes no name. To go back to a checkpoint, use restore.");
        }
        if (action.matches("restore|delete") && !arguments.has("name") && !arguments.has("from")) {
            throw new InvalidValueException(
                    "The action " + action + " needs the argument name. The action list shows them.");
        }
        try (Sandbox sandbox = call.acquire()) {
            JsonObject fields = new JsonObject();
            if (arguments.has("from")) {
                sandbox.adopt(arguments.text("from"), arguments.string("name"));
            } else {
                switch (action) {
                    case "save" ->
                        fields.put(
                                "name",
                                sandbox.saveCheckpoint(arguments.string("name")).name());
                    case "restore" -> sandbox.restoreCheckpoint(arguments.text("name"));
                    case "undo" -> sandbox.undo();
                    case "delete" -> sandbox.deleteCheckpoint(arguments.text("name"));
                    default -> {}
                }
            }
            List<JsonObject> all = sandbox.checkpoints().stream()
                    .map(one -> new JsonObject()
                            .put("name", one.name())
                            .put(
                                    "created_at",
                                    one.createdAt()
                                            .truncatedTo(java.time.temporal.ChronoUnit.SECONDS)
                                            .toString()))
                    .toList();
            return ToolResult.in(
                    sandbox,
                    fields.putIfSet("restored", action.matches("restore|undo"))
                            .put("checkpoints", ToolResult.leading(all, 20_000)));
        }
    }

    /**
     * Saves the finished tasks' results. Many clients cancel a call after 60 s, and a cancelled call gets no reply.
     */
    private static void keepFinished(List<JsonObject> results, int taskCount, Sandbox parent, Fork fork)
            throws InterruptedException {
        if (results.isEmpty()) {
            return;
        }
        try {
            resultsFile(parent, results)
                    .ifPresent(file -> fork.leaveNotice(
                            "A spawn_child ended early, after " + results.size() + " of its " + taskCount
                                    + " tasks. Their results are in " + file + ". For long tasks, pass background."));
        } catch (SandboxException parentIsGone) {
            // The first failure is the one to report.
        }
    }

    /** Writes the results file if possible. A full disk must not make the caller lose the results. */
    private static Optional<String> resultsFile(Sandbox parent, List<JsonObject> results) throws InterruptedException {
        String lines = results.stream().map(result -> result + "\n").collect(Collectors.joining());
        try {
            return Optional.of(parent.writeOutput(
                    "results-" + Long.toHexString(ThreadLocalRandom.current().nextLong() >>> 24) + ".jsonl",
                    lines.getBytes(UTF_8)));
        } catch (SandboxException e) {
            if (e.code() != QUOTA_EXCEEDED) {
                throw e;
            }
            return Optional.empty();
        }
    }
}
