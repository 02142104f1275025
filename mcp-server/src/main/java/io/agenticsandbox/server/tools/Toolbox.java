package io.agenticsandbox.server.tools;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.ToolSchema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decodes a call's arguments, runs its tool and renders the result. Every failure gets an error code. */
public final class Toolbox {
    private static final Logger LOG = LoggerFactory.getLogger(Toolbox.class);
    private static final Set<String> RUN_CODE = Set.of("run_code", "exec", "process", "spawn_child");

    private static final Pattern SERVER_FLAG = Pattern.compile(" --(allow-[a-z]|max-[a-z]|workspace|root |undo|mount)");

    /**
     * A tool with its full and its advertised schema. Disabled arguments still decode, so the error can name the flag.
     */
    private record Entry(ToolSchema schema, ToolSchema offered, Tool tool) {}

    private final boolean allowsBackground;
    private final boolean reachesOutside;
    private final String costOfRestart;

    private final Map<String, Entry> tools = new LinkedHashMap<>();

    public Toolbox(Settings settings, boolean coreOnly) {
        allowsBackground = !coreOnly;
        costOfRestart = settings.durable() || settings.preserve()
                ? ""
                : " Restarting the server deletes its sandboxes, so save the work first. With --keep it would not.";
        reachesOutside = reachesOutside(settings.network());
        add("run_code", RunTools::runCode, schema -> schema.describing(ToolDescriptions.of(settings)));
        add(
                "exec",
                RunTools::exec,
                schema -> coreOnly
                        ? schema.withoutArgument("background")
                        : schema.describing("With no timeout, one that still runs at 50 s goes on in the background."));
        add("read_file", FileTools::read, schema -> schema);
        add("write_file", FileTools::write, schema -> schema.describing(ToolDescriptions.readableFolders(settings)));
        add("spawn_child", FamilyTools::spawnChild, schema -> coreOnly ? schema.withoutArgument("background") : schema);
        if (coreOnly) {
            return;
        }
        add("edit_file", FileTools::edit, schema -> schema);
        add("process", ProcessTool::call, schema -> schema);
        add(
                "create_sandbox",
                SandboxTools::create,
                schema -> settings.profiles().isEmpty()
                        ? schema
                        : schema.describing(ToolDescriptions.profiles(settings)));
        add("list_sandboxes", SandboxTools::list, schema -> schema);
        add("delete_sandbox", SandboxTools::delete, schema -> schema);
        add("checkpoint", FamilyTools::checkpoint, schema -> schema);
        add("expose_port", SandboxTools::exposePort, schema -> schema);
        add(
                "changes",
                ChangesTool::call,
                schema -> settings.files().allowApply()
                        ? schema.describing("apply writes your changes to the user's folder, all or none.")
                        : schema.withoutChoice("action", "apply").withoutArgument("partial"));
    }

    /** Returns every tool's full schema, regardless of the settings. */
    public static List<ToolSchema> reference() {
        return new Toolbox(Settings.defaults(), false)
                .tools.values().stream().map(Entry::schema).toList();
    }

    /** The tools as this server offers them. */
    public List<ToolSchema> schemas() {
        return tools.values().stream().map(Entry::offered).toList();
    }

    public Set<String> names() {
        return tools.keySet();
    }

    /** Calls a tool and returns MCP's CallToolResult. The name must be one of {@link #names}. */
    public JsonObject call(String name, @Nullable Object arguments, Caller caller) throws InterruptedException {
        Entry entry = requireNonNull(tools.get(name));
        try {
            return entry.tool()
                    .call(new ToolCall(entry.schema().decode(arguments), caller, allowsBackground))
                    .render(caller);
        } catch (InvalidValueException e) {
            return ToolResult.error(INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        } catch (SandboxException e) {
            String message = String.valueOf(e.getMessage());
            return ToolResult.error(
                    e.code(), message + (SERVER_FLAG.matcher(message).find() ? costOfRestart : ""));
        } catch (OutOfMemoryError e) {
            return ToolResult.error(TOO_LARGE, "The server has no memory for this call now. Send less at once.");
        } catch (RuntimeException e) {
            LOG.error("{} failed", name, e);
            return ToolResult.error(INTERNAL, "The server failed; its log has the cause. Try again.");
        }
    }

    /**
     * Calls a tool with arguments that a REST route has decoded. Throws on errors. Returns the result's fields, with
     * the pictures as `images`.
     */
    public JsonObject run(String name, JsonObject arguments, Caller caller) throws InterruptedException {
        ToolResult result =
                requireNonNull(tools.get(name)).tool().call(new ToolCall(arguments, caller, allowsBackground));
        return result.fields()
                .put(
                        "images",
                        result.pictures().isEmpty()
                                ? null
                                : result.pictures().stream()
                                        .map(picture -> new JsonObject()
                                                .put("media_type", picture.mediaType())
                                                .put("data", picture.base64()))
                                        .toList());
    }

    private void add(String name, Tool tool, UnaryOperator<ToolSchema> offer) {
        ToolSchema schema = ToolSchema.load(name);
        ToolSchema offered = offer.apply(schema);
        tools.put(
                name,
                new Entry(schema, reachesOutside && RUN_CODE.contains(name) ? offered.withOpenWorld() : offered, tool));
    }

    private static boolean reachesOutside(Network network) {
        return network.mode() != Network.Mode.ISOLATED
                || network.allowInternet()
                || !network.allowedHosts().isEmpty()
                || !network.secrets().isEmpty()
                || !network.integrations().isEmpty();
    }
}
