package io.agenticsandbox.internal.agent;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The JSON of an agent's exit frame. The guest is hostile, so callers must bound every value. Any member may be absent.
 * Unknown members are ignored, because a resumed VM may run the agent of another release.
 */
@JsonIgnoreProperties(ignoreUnknown = true)
sealed interface Reply {
    /** An error code's label, if the agent refused the request. */
    @Nullable
    String error();

    @Nullable
    String message();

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
            List<String> notes,
            @Nullable String error,
            @Nullable String message)
            implements Reply {
        public Run {
            stdout = requireNonNullElse(stdout, Output.EMPTY);
            stderr = requireNonNullElse(stderr, Output.EMPTY);
            result = requireNonNullElse(result, Output.EMPTY);
            pictures = listOf(pictures);
            limitsHit = listOf(limitsHit);
            notes = listOf(notes);
        }
    }

    record Processes(
            List<ProcessStatus> processes,
            @Nullable String error,
            @Nullable String message) implements Reply {
        public Processes {
            processes = listOf(processes);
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
            @Nullable String note,
            @Nullable String error,
            @Nullable String message)
            implements Reply {
        public Page {
            entries = entries == null ? null : List.copyOf(entries);
            content = requireNonNullElse(content, "");
        }
    }

    record Edited(
            int replaced,
            @Nullable String savedAs,
            @Nullable String error,
            @Nullable String message) implements Reply {}

    record Written(
            String path,
            long size,
            @Nullable String error,
            @Nullable String message) implements Reply {
        public Written {
            path = requireNonNullElse(path, "");
        }
    }

    /** From send_file, which sends no data for a folder and names it instead. */
    record Sent(
            @Nullable String folder,
            @Nullable String error,
            @Nullable String message) implements Reply {}

    /**
     * A text, or its two ends if it has a tail.
     *
     * @param file the guest's file that holds the first {@code filed} bytes of the {@code total}
     */
    @JsonIgnoreProperties(ignoreUnknown = true)
    record Output(
            String head,
            @Nullable String tail,
            long size,
            @Nullable String file,
            @Nullable Long filed,
            @Nullable Long total) {
        static final Output EMPTY = new Output("", null, 0, null, null, null);

        public Output {
            head = requireNonNullElse(head, "");
        }

        Clip clip() {
            return new Clip(head, tail, size);
        }

        boolean hasPartialFile() {
            return filed != null && !filed.equals(total);
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    record Failure(String name, Output message, Output traceback) {
        static final Failure NONE = new Failure("", Output.EMPTY, Output.EMPTY);

        public Failure {
            name = requireNonNullElse(name, "");
            message = requireNonNullElse(message, Output.EMPTY);
            traceback = requireNonNullElse(traceback, Output.EMPTY);
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    record ProcessStatus(
            String process, String command, @Nullable Integer exitCode) {
        public ProcessStatus {
            process = requireNonNullElse(process, "");
            command = requireNonNullElse(command, "");
        }
    }

    @JsonIgnoreProperties(ignoreUnknown = true)
    record FolderEntry(String name, String type, long size) {
        public FolderEntry {
            name = requireNonNullElse(name, "");
            type = requireNonNullElse(type, "");
        }
    }

    /** Refuses a null item. */
    private static <T> List<T> listOf(@Nullable List<T> items) {
        return items == null ? List.of() : List.copyOf(items);
    }
}
