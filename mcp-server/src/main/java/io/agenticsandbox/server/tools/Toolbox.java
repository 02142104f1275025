package io.agenticsandbox.server.tools;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.ToolSchema;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decodes a call's arguments, runs its tool and renders the result. No failure passes it uncoded. */
public final class Toolbox {
    private static final Logger LOG = LoggerFactory.getLogger(Toolbox.class);

    private record Entry(ToolSchema schema, Tool tool) {}

    private final Map<String, Entry> tools = new LinkedHashMap<>();

    public Toolbox() {
        add("run_code", RunTools::runCode);
        add("exec", RunTools::exec);
        add("read_file", FileTools::read);
        add("write_file", FileTools::write);
        add("spawn_child", FamilyTools::spawnChild);
    }

    public List<ToolSchema> schemas() {
        return tools.values().stream().map(Entry::schema).toList();
    }

    public Set<String> names() {
        return tools.keySet();
    }

    /** Gives the result as MCP's CallToolResult. The name is one of {@link #names}. */
    public JsonObject call(String name, @Nullable Object arguments, Caller caller) throws InterruptedException {
        Entry entry = requireNonNull(tools.get(name));
        try {
            return entry.tool()
                    .call(new ToolCall(entry.schema().decode(arguments), caller))
                    .render();
        } catch (InvalidValueException e) {
            return ToolResult.error(INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        } catch (SandboxException e) {
            return ToolResult.error(e.code(), String.valueOf(e.getMessage()));
        } catch (OutOfMemoryError e) {
            return ToolResult.error(TOO_LARGE, "The server has no memory for this call now. Send less at once.");
        } catch (RuntimeException e) {
            LOG.error("{} failed", name, e);
            return ToolResult.error(INTERNAL, "The server failed; its log has the cause. Try again.");
        }
    }

    private void add(String name, Tool tool) {
        tools.put(name, new Entry(ToolSchema.load(name), tool));
    }
}
