package io.agenticsandbox.internal.agent;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.TerminalText;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The agent's replies as records. The guest is hostile, so callers must bound every value. A member that is absent or has
 * the wrong type reads as empty, because a resumed VM may run the agent of another release.
 *
 * <p>Jackson's data binding is not used here. Every stdio server would have to load it, which costs memory when idle and time
 * in a sandbox's first call.
 */
final class Reply {
    private Reply() {}

    /** From a command, code, a background process or a terminal. */
    record Run(
            Output stdout,
            Output stderr,
            Output result,
            @Nullable Failure exception,
            @Nullable Integer exitCode,
            boolean timedOut,
            boolean interpreterDied,
            boolean interpreterReplaced,
            double durationUs,
            List<String> pictures,
            @Nullable String process,
            boolean running,
            List<String> limitsHit,
            List<String> notes) {
        static Run of(JsonObject json) {
            return new Run(
                    Output.of(json.object("stdout")),
                    Output.of(json.object("stderr")),
                    Output.of(json.object("result")),
                    json.has("exception") ? Failure.of(json.object("exception")) : null,
                    exitCodeOf(json),
                    json.flag("timed_out"),
                    json.flag("interpreter_died"),
                    json.flag("interpreter_replaced"),
                    json.number("duration_us").orElse(0).doubleValue(),
                    json.strings("pictures"),
                    text(json, "process"),
                    json.flag("running"),
                    json.strings("limits_hit"),
                    json.strings("notes"));
        }
    }

    /** From read_file: a picture if it has data, a folder if it has entries, and otherwise a file's content. */
    record Page(
            @Nullable String data,
            @Nullable List<FolderEntry> entries,
            String content,
            @Nullable String encoding,
            long size,
            @Nullable Long nextOffset,
            @Nullable Long nextByteOffset,
            boolean damaged,
            @Nullable String savedAs,
            @Nullable String note) {
        static Page of(JsonObject json) {
            return new Page(
                    text(json, "data"),
                    json.has("entries")
                            ? json.objects("entries").stream()
                                    .map(FolderEntry::of)
                                    .toList()
                            : null,
                    json.text("content"),
                    text(json, "encoding"),
                    sizeOf(json),
                    integer(json, "next_offset"),
                    integer(json, "next_byte_offset"),
                    json.flag("damaged"),
                    text(json, "saved_as"),
                    text(json, "note"));
        }
    }

    record Edited(int replaced, @Nullable String savedAs) {
        static Edited of(JsonObject json) {
            return new Edited(json.integer("replaced").orElse(0L).intValue(), text(json, "saved_as"));
        }
    }

    record Written(String path, long size) {
        static Written of(JsonObject json) {
            return new Written(json.text("path"), sizeOf(json));
        }
    }

    /** From send_file, which sends no data for a folder and names it instead. */
    record Sent(@Nullable String folder) {
        static Sent of(JsonObject json) {
            return new Sent(text(json, "folder"));
        }
    }

    /**
     * A text, or its two ends if it has a tail.
     *
     * @param file the guest's file that holds the first {@code filed} bytes of the {@code total}
     * @param redrawn the same text with only the last version of each line, if it has redrawn lines
     */
    record Output(
            String head,
            @Nullable String tail,
            long size,
            @Nullable String file,
            @Nullable Long filed,
            @Nullable Long total,
            @Nullable Output redrawn) {
        static final Output EMPTY = new Output("", null, 0, null, null, null, null);

        static Output of(JsonObject json) {
            return new Output(
                    json.text("head"),
                    text(json, "tail"),
                    sizeOf(json),
                    text(json, "file"),
                    integer(json, "filed"),
                    integer(json, "total"),
                    json.has("redrawn") ? of(json.object("redrawn")) : null);
        }

        Clip clip() {
            return new Clip(head, tail, size);
        }

        Clip plainClip() {
            Output source = redrawn == null ? this : redrawn;
            return new Clip(
                    TerminalText.plain(source.head),
                    source.tail == null ? null : TerminalText.plain(source.tail),
                    size);
        }

        boolean hasPartialFile() {
            return filed != null && !filed.equals(total);
        }
    }

    record Failure(String name, Output message, Output traceback) {
        static final Failure NONE = new Failure("", Output.EMPTY, Output.EMPTY);

        static Failure of(JsonObject json) {
            return new Failure(
                    json.text("name"), Output.of(json.object("message")), Output.of(json.object("traceback")));
        }
    }

    record FolderEntry(String name, String type, long size) {
        static FolderEntry of(JsonObject json) {
            return new FolderEntry(json.text("name"), json.text("type"), sizeOf(json));
        }
    }

    private static @Nullable Integer exitCodeOf(JsonObject json) {
        return json.integer("exit_code").map(Long::intValue).orElse(null);
    }

    private static long sizeOf(JsonObject json) {
        return json.integer("size").orElse(0L);
    }

    private static @Nullable String text(JsonObject json, String name) {
        return json.string(name).orElse(null);
    }

    private static @Nullable Long integer(JsonObject json, String name) {
        return json.integer(name).orElse(null);
    }
}
