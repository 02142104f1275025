package io.agenticsandbox.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Work;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.ToolSchema;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

@CommandLine.Command(description = "Run code in a fresh sandbox.")
final class RunCommand extends OneCallCommand {
    @CommandLine.Option(
            names = {"-l", "--language"},
            paramLabel = "LANG",
            description =
                    "python, javascript, typescript, bash or a Jupyter kernel. Default: by FILE's extension, else python.")
    private @Nullable String language;

    @CommandLine.Option(
            names = {"-c", "--code"},
            paramLabel = "CODE",
            description = "The code, in place of FILE.")
    private @Nullable String code;

    @CommandLine.Parameters(
            arity = "0..1",
            paramLabel = "FILE",
            description = "A file of code, or - for standard input.")
    private @Nullable String file;

    @Override
    Work work() throws IOException {
        if ((code == null) == (file == null)) {
            throw new InvalidValueException("Pass either -c CODE or a FILE.");
        }
        String name = requireNonNullElse(file, "");
        String byEnding = name.matches(".*\\.[cm]?js")
                ? "javascript"
                : name.matches(".*\\.[cm]?ts") ? "typescript" : name.matches(".*\\.(ba)?sh") ? "bash" : "python";
        // The tool's decoder resolves language aliases.
        JsonObject decoded = ToolSchema.load("run_code")
                .decode(Map.of("code", "", "language", requireNonNullElse(language, byEnding)));
        return Work.code(decoded.text("language"), code != null ? code : read(name));
    }

    private static String read(String name) throws IOException {
        if (!name.equals("-") && !Files.isReadable(Path.of(name))) {
            throw new InvalidValueException("The file " + name + " cannot be read. To pass code itself, use -c.");
        }
        byte[] bytes = name.equals("-") ? System.in.readAllBytes() : Files.readAllBytes(Path.of(name));
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString().replaceFirst("^\uFEFF", "");
        } catch (CharacterCodingException e) {
            throw new InvalidValueException("The file " + name + " is not valid UTF-8. Save it as UTF-8.");
        }
    }
}
