package io.agenticsandbox.server.e2b;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.FileWrite;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayOutputStream;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The code interpreter's contexts. Each context is a named interpreter in the sandbox. A file in the sandbox records
 * the context and its working folder, so contexts survive forks and restarts.
 */
record Contexts(Sandbox sandbox) {
    private static final String FOLDER = "/tmp/.e2b-contexts";
    private static final int MAX_PATH_BYTES = 4096;
    private static final Map<String, String> ALIASES = Map.of("js", "javascript", "ts", "typescript");
    private static final List<String> LISTED_DEFAULTS = List.of("python", "javascript");
    private static final Pattern ID = Pattern.compile("([\\w.-]{1,40})-(default|[0-9a-f]{16})");
    private static final SecureRandom RANDOM = new SecureRandom();

    /** The default context of a language has no name and no folder of its own. */
    record Context(String language, Optional<String> name, Optional<String> cwd) {
        String id() {
            return name.orElse(language + "-default");
        }

        Work work(String code) {
            Work work = Work.code(language, code);
            work = name.map(work::withContext).orElse(work);
            return cwd.map(work::withCwd).orElse(work);
        }

        JsonObject asJson() {
            return new JsonObject()
                    .put("id", id())
                    .put("language", language)
                    .put("cwd", cwd.orElse("/home/" + Users.DEFAULT));
        }
    }

    static Context defaultOf(Optional<String> language) {
        String given = language.orElse("python").strip().toLowerCase(Locale.ROOT);
        return new Context(ALIASES.getOrDefault(given, given), Optional.empty(), Optional.empty());
    }

    Context create(JsonObject request) throws InterruptedException {
        String language = defaultOf(request.string("language")).language();
        String id = language + "-" + HexFormat.of().toHexDigits(RANDOM.nextLong());
        if (!ID.matcher(id).matches()) {
            throw new E2bException(400, "language must be the name of a language or a Jupyter kernel.");
        }
        sandbox.write(FileWrite.to(FOLDER + "/" + id), request.text("cwd").getBytes(UTF_8));
        return new Context(language, Optional.of(id), request.string("cwd").filter(folder -> !folder.isEmpty()));
    }

    Context find(String id) throws InterruptedException {
        Matcher parts = ID.matcher(id);
        if (!parts.matches()) {
            throw new E2bException(404, "There is no such context.");
        }
        if (parts.group(2).equals("default")) {
            return defaultOf(Optional.of(parts.group(1)));
        }
        ByteArrayOutputStream cwd = new ByteArrayOutputStream();
        try {
            sandbox.download(FOLDER + "/" + id, cwd, MAX_PATH_BYTES);
        } catch (SandboxException e) {
            throw e.code() == NOT_FOUND ? new E2bException(404, "Context " + id + " not found") : e;
        }
        return new Context(
                parts.group(1),
                Optional.of(id),
                Optional.of(cwd.toString(UTF_8)).filter(folder -> !folder.isEmpty()));
    }

    /** Oldest first. */
    List<Context> list() throws InterruptedException {
        List<Context> contexts = new ArrayList<>(LISTED_DEFAULTS.stream()
                .map(language -> defaultOf(Optional.of(language)))
                .toList());
        List<SandboxFiles.Info> files;
        try {
            files = sandbox.files().list(FOLDER, 1);
        } catch (SandboxException e) {
            if (e.code() != NOT_FOUND) {
                throw e;
            }
            return contexts;
        }
        for (SandboxFiles.Info file : files.stream()
                .sorted(Comparator.comparing(SandboxFiles.Info::modifiedAt))
                .toList()) {
            contexts.add(find(FilesystemService.nameOf(file)));
        }
        return contexts;
    }

    void restart(Context context) throws InterruptedException {
        sandbox.run(context.work("").withRestart(true));
    }

    void remove(Context context) throws InterruptedException {
        restart(context);
        sandbox.files().remove(FOLDER + "/" + context.id());
    }
}
