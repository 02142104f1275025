package io.agenticsandbox.internal.events;

import io.agenticsandbox.schema.JsonObject;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The details of an event, with one record for each event type. */
public sealed interface EventDetails {
    String type();

    /** Returns the public event's details, without nulls. Avoids data binding, because every call creates an event. */
    Map<String, Object> asMap();

    record SandboxCreated(@Nullable String name, @Nullable String parent) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.created";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject().putIfSet("name", name).put("parent", parent).asMap();
        }
    }

    record SandboxStarted(String runtime, boolean first, double durationMs) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.started";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("runtime", runtime)
                    .put("first", first)
                    .put("duration_ms", durationMs)
                    .asMap();
        }
    }

    record SandboxStopped(String reason) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.stopped";
        }

        @Override
        public Map<String, Object> asMap() {
            return Map.of("reason", reason);
        }
    }

    record SandboxSuspended(String reason) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.suspended";
        }

        @Override
        public Map<String, Object> asMap() {
            return Map.of("reason", reason);
        }
    }

    record SandboxFailed(String error) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.failed";
        }

        @Override
        public Map<String, Object> asMap() {
            return Map.of("error", error);
        }
    }

    record SandboxDeleted(String reason, long lifetimeMs) implements EventDetails {
        @Override
        public String type() {
            return "sandbox.deleted";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("reason", reason)
                    .put("lifetime_ms", lifetimeMs)
                    .asMap();
        }
    }

    /** The full input is set only if the input was shortened. */
    record CallStarted(
            String call,
            String operation,
            String input,
            @Nullable String fullInput,
            @Nullable String caller) implements EventDetails {
        @Override
        public String type() {
            return "call.started";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("operation", operation)
                    .put("input", input)
                    .put("caller", caller)
                    .put("call", call)
                    .put("full_input", fullInput)
                    .asMap();
        }
    }

    /** A call that has ended. */
    record Call(
            String operation,
            @Nullable String input,
            @Nullable String caller,
            String outcome,
            @Nullable Integer exitCode,
            @Nullable String process,
            @Nullable Double durationMs,
            @Nullable String call)
            implements EventDetails {
        /** A call that succeeded and was not timed. */
        public static Call ok(String operation, @Nullable String input, @Nullable String caller) {
            return new Call(operation, input, caller, "ok", null, null, null, null);
        }

        @Override
        public String type() {
            return "call";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("operation", operation)
                    .put("input", input)
                    .put("caller", caller)
                    .put("outcome", outcome)
                    .put("exit_code", exitCode)
                    .put("process", process)
                    .put("duration_ms", durationMs)
                    .put("call", call)
                    .asMap();
        }
    }

    /** A background process has ended. */
    record ProcessEnded(String process, String call, int exitCode) implements EventDetails {
        @Override
        public String type() {
            return "process.ended";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("process", process)
                    .putIfSet("call", call)
                    .put("exit_code", exitCode)
                    .asMap();
        }
    }

    /** A piece of output. The process is empty unless a background process wrote the output. */
    record Output(String stream, String text, String call, String process) implements EventDetails {
        public Output(String stream, String text) {
            this(stream, text, "", "");
        }

        @Override
        public String type() {
            return "output";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("stream", stream)
                    .put("text", text)
                    .putIfSet("call", call)
                    .putIfSet("process", process)
                    .asMap();
        }
    }

    /** A picture that a call returned. The data is in base64. */
    record Image(String mediaType, String data, String call) implements EventDetails {
        @Override
        public String type() {
            return "image";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("media_type", mediaType)
                    .put("data", data)
                    .put("call", call)
                    .asMap();
        }
    }

    /**
     * The gateway allowed or refused a request.
     *
     * @param skippedBefore how many earlier decisions the rate limit kept out of the log
     * @param image set if the request came from a build of that image instead of a sandbox
     */
    record GatewayDecision(
            String kind,
            String target,
            boolean allowed,
            int skippedBefore,
            @Nullable String image) implements EventDetails {
        public GatewayDecision inBuildOf(String id) {
            return new GatewayDecision(kind, target, allowed, skippedBefore, id);
        }

        @Override
        public String type() {
            return "gateway";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject()
                    .put("kind", kind)
                    .put("target", target)
                    .put("decision", allowed ? "allowed" : "refused")
                    .put("skipped_before", skippedBefore > 0 ? skippedBefore : null)
                    .put("image", image)
                    .asMap();
        }
    }

    record ImageBuilt(String image) implements EventDetails {
        @Override
        public String type() {
            return "image.built";
        }

        @Override
        public Map<String, Object> asMap() {
            return Map.of("image", image);
        }
    }

    record ImageFailed(String image, String error) implements EventDetails {
        @Override
        public String type() {
            return "image.failed";
        }

        @Override
        public Map<String, Object> asMap() {
            return new JsonObject().put("image", image).put("error", error).asMap();
        }
    }
}
