package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.channel.Exchange;
import io.agenticsandbox.internal.channel.Frame;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Copies one sandbox's files to another as a tar stream, which the host passes on without reading it. */
public final class FileCopy {
    private static final Duration LONGEST_COPY = Duration.ofMinutes(10);
    private static final int LONGEST_COMPLAINT = 500;

    // The POSIX format keeps nanoseconds, so that make and git see the same times.
    private static final List<String> PACK = List.of(
            "tar",
            "-c",
            "--format=posix",
            "--sparse",
            "--ignore-failed-read",
            "--warning=no-file-ignored",
            "-C",
            "/",
            GuestLayout.WORKSPACE.substring(1),
            GuestLayout.HOME.substring(1));
    private static final List<String> UNPACK = List.of("tar", "-x", "-p", "--warning=no-timestamp", "-C", "/");

    private FileCopy() {}

    public static void between(Agent source, Agent target, Consumer<String> notices) throws InterruptedException {
        Exchange unpacking = target.begin(command(UNPACK), true);
        JsonObject packed;
        try {
            packed = source.call(command(PACK).put("stream", true), LONGEST_COPY, null, frame -> {
                if (frame.type() == Frame.Type.DATA) {
                    unpacking.write(frame.payload(), frame.payload().length, LONGEST_COPY);
                }
            });
        } catch (InterruptedException | RuntimeException e) {
            target.cancel(unpacking);
            throw e;
        }
        unpacking.endInput();
        JsonObject unpacked = target.finish(unpacking, LONGEST_COPY, Agent.Receiver.NONE);
        // tar ends with 1 when a file changed while it was read.
        if (exitCode(packed) > 1) {
            throw failed(INTERNAL, packed);
        }
        if (exitCode(unpacked) != 0) {
            boolean full = unpacked.strings("limits_hit").contains("disk");
            throw failed(full ? QUOTA_EXCEEDED : INTERNAL, unpacked);
        }
        if (!complaint(packed).isEmpty()) {
            notices.accept("Some files were not copied whole: " + complaint(packed));
        }
    }

    private static JsonObject command(List<String> words) {
        // The user's own ~/.local/bin/tar or TAR_OPTIONS must not decide what is copied.
        return Agent.request("execute")
                .put("command", words)
                .put("cwd", "/")
                .put("env", Map.of("PATH", GuestLayout.SYSTEM_PATH, "TAR_OPTIONS", ""))
                .put("timeout", LONGEST_COPY.toSeconds());
    }

    private static long exitCode(JsonObject answer) {
        return answer.integer("exit_code").orElse(Long.MAX_VALUE);
    }

    private static String complaint(JsonObject answer) {
        return Clip.from(answer.object("stderr")).within(LONGEST_COMPLAINT).strip();
    }

    private static SandboxException failed(ErrorCode code, JsonObject answer) {
        return new SandboxException(
                code,
                "The files could not be copied: " + complaint(answer)
                        + " Delete what is not needed, or pass inherit none.");
    }
}
