package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.image.LayerWriter;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What runs in the sandbox for a step. Names and paths are arguments, and never part of a script. */
record StepCommand(List<String> words, String inputAsBase64) {
    static final String APT_SETTINGS = GuestLayout.SCRATCH_FOLDER + "/apt.conf";

    /** apt cannot become its own user under bubblewrap, and does not read SSL_CERT_FILE. */
    static final StepCommand CONFIGURE_APT = script("""
            { echo 'APT::Sandbox::User "root";'
              [ ! -e "$2" ] || printf 'Acquire::https::CaInfo "%s";\\n' "$2"; } >"$1"
            """, List.of(APT_SETTINGS, GuestLayout.CA_BUNDLE));

    /** Checks the image's Python, which a sandbox needs in order to start unless it has the base image's tools. */
    static final StepCommand TRY_PYTHON = new StepCommand(
            List.of("python3", "-I", "-S", "-B", "-c", "import ctypes, sys; assert sys.version_info >= (3, 9)"), "");

    private static final int MAX_TITLE_LENGTH = 200;

    private static final String APT = """
            apt-get -q update
            apt-get -q -o Dpkg::Use-Pty=0 install -y --no-install-recommends -- "$@"
            apt-get clean
            rm -rf /var/lib/apt/lists/*""";

    // pip fails to replace a package of Debian's, which has no RECORD. With an empty one it installs in front of it.
    private static final String PIP = """
            for info in /usr/lib/python3/dist-packages/*.dist-info; do
              [ ! -d "$info" ] || [ -e "$info/RECORD" ] || : >"$info/RECORD"
            done
            python3 -m pip install --progress-bar off -- "$@"
            for record in /usr/lib/python3/dist-packages/*.dist-info/RECORD; do
              [ -s "$record" ] || rm -f "$record"
            done""";

    // import ignores NODE_PATH, but like require it looks in every folder up to the root.
    private static final String NPM = """
            npm install --global --prefix /usr/local --no-audit --no-fund -- "$@"
            [ -e /node_modules ] || ln -s usr/local/lib/node_modules /node_modules""";

    private static final String COPY = """
            mkdir -p "${1%/*}/"
            rm -f "$1"
            cat >"$1"
            chmod "$2" "$1"
            """;

    // Linux takes no argument of more than 128 KiB.
    private static final String RUN = "exec \"$(command -v bash || echo sh)\" -c 'eval \"$(cat)\" </dev/null' run";

    /** Empty for a step that is not one command. */
    static Optional<StepCommand> of(ImageRecipe.Step step) {
        return switch (step) {
            case ImageRecipe.Apt apt -> Optional.of(script(APT, apt.packages()));
            case ImageRecipe.Pip pip -> Optional.of(script(PIP, pip.packages()));
            case ImageRecipe.Npm npm -> Optional.of(script(NPM, npm.packages()));
            case ImageRecipe.Run run ->
                Optional.of(new StepCommand(
                        script(RUN, List.of()).words(),
                        Base64.getEncoder().encodeToString(run.command().getBytes(UTF_8))));
            case ImageRecipe.Copy copy ->
                Optional.of(new StepCommand(
                        script(COPY, List.of(copy.path(), Integer.toOctalString(copy.mode())))
                                .words(),
                        copy.base64()));
            default -> Optional.empty();
        };
    }

    /** Returns the step's title, which omits variable values and file content. */
    static String titleOf(ImageRecipe.Step step) {
        String title = switch (step) {
            case ImageRecipe.Apt apt -> "apt " + String.join(" ", apt.packages());
            case ImageRecipe.Pip pip -> "pip " + String.join(" ", pip.packages());
            case ImageRecipe.Npm npm -> "npm " + String.join(" ", npm.packages());
            case ImageRecipe.Run run -> "run " + run.command();
            case ImageRecipe.Copy copy -> "copy " + copy.path();
            case ImageRecipe.Env env ->
                "env " + String.join(" ", env.variables().keySet());
            case ImageRecipe.Dockerfile unused -> "Dockerfile";
            case ImageRecipe.Saved unused -> "the saved sandbox";
        };
        return Clip.of(title).within(MAX_TITLE_LENGTH).replaceAll("\\s+", " ");
    }

    /** Rejects a step that would succeed but have no effect on the image. */
    static void check(ImageRecipe.Step step) {
        if (step instanceof ImageRecipe.Copy copy
                && LayerWriter.isLeftOut(copy.path().replaceAll("/(\\.?/)+", "/"))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "copy cannot write " + quote(copy.path()) + ": an image holds nothing of "
                            + String.join(", ", LayerWriter.LEFT_OUT) + ". Use a path such as /opt.");
        }
    }

    InputStream input() {
        return new ByteArrayInputStream(Base64.getDecoder().decode(inputAsBase64));
    }

    private static StepCommand script(String script, List<String> arguments) {
        return new StepCommand(
                Stream.concat(Stream.of("sh", "-ec", script, "sh"), arguments.stream())
                        .toList(),
                "");
    }
}
