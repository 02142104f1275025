package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** Builds missing images in a separate process, which continues when the client stops the server. */
public final class BackgroundBuilds {
    private static final String FAILED = "The build failed: ";
    private static final int SHOWN_CHARACTERS = 600;

    private final Map<String, Process> running = new ConcurrentHashMap<>();
    private final Duration patience;
    private final long maxBytes;

    public BackgroundBuilds(Duration patience, long maxBytes) {
        this.maxBytes = maxBytes;
        this.patience = patience;
    }

    /** Returns when the form exists. Throws {@code not_ready}, with the progress, if that takes too long. */
    public void await(Image image, ImageFormat form) throws IOException, InterruptedException {
        if (image.has(form)) {
            return;
        }
        String job = image.key() + "/" + form;
        Process build = start(job, image, form);
        if (!build.waitFor(patience.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new SandboxException(
                    NOT_READY,
                    "The sandbox image is being built, which happens once and takes a few"
                            + " minutes. Call again in a minute. Progress: " + progress(image),
                    new StillBuilding());
        }
        running.remove(job, build);
        if (image.isPulled() && !image.has(form)) {
            String reason = progress(image).replaceFirst("^.*?" + FAILED, "");
            ImageBuild.forgetIfEmpty(image);
            throw new SandboxException(
                    INVALID_ARGUMENT, "The image " + image.name() + " cannot be pulled: " + reason + ".");
        }
        if (!image.has(form)) {
            throw new SandboxException(
                    NOT_READY,
                    "The sandbox image could not be built. Run `agentic-sandbox image build`" + " to see all of why. "
                            + progress(image));
        }
    }

    /** The build process. Arguments: the image's name and version, the form, the cache folder and the size limit. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        Image image = Image.resolve(arguments[0], arguments[1], Path.of(arguments[3]));
        try {
            ImageBuild.run(
                    image,
                    ImageFormat.valueOf(arguments[2]),
                    ImageBuilder.AUTO,
                    Long.parseLong(arguments[4]),
                    line -> {});
        } catch (IOException | RuntimeException e) {
            String reason = FAILED + String.valueOf(e.getMessage()).replace('\n', ' ') + "\n";
            Files.writeString(ImageBuild.log(image), reason, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
        System.exit(0);
    }

    private synchronized Process start(String job, Image image, ImageFormat form) throws IOException {
        Process build = running.get(job);
        if (build == null) {
            List<String> arguments = List.of(
                    image.name(), image.version(), form.name(), image.cacheDir().toString(), Long.toString(maxBytes));
            build = Programs.startDetached(
                    "exec \"$@\" </dev/null", Programs.javaCommand(BackgroundBuilds.class, arguments));
            running.put(job, build);
        }
        return build;
    }

    private static String progress(Image image) {
        try {
            List<String> lines = Files.readAllLines(ImageBuild.log(image), ISO_8859_1);
            String last = lines.isEmpty() ? "starting" : lines.getLast();
            return "line " + lines.size() + " of " + ImageBuild.log(image) + ": "
                    + last.substring(Math.max(0, last.length() - SHOWN_CHARACTERS));
        } catch (IOException notYetWritten) {
            return "starting";
        }
    }
}
