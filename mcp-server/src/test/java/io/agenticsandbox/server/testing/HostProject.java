package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A git repository on the host with one commit of a.txt, in a folder that may hold others beside it. */
public record HostProject(Path folder) {
    private static final String SETUP =
            "export GIT_AUTHOR_NAME=Host GIT_COMMITTER_NAME=Host GIT_AUTHOR_EMAIL=host@localhost GIT_COMMITTER_EMAIL=host@localhost GIT_CONFIG_GLOBAL=/dev/null GIT_ALLOW_PROTOCOL=file\n";

    public static HostProject in(Path parent) throws Exception {
        HostProject project = new HostProject(Files.createDirectory(parent.resolve("project")));
        project.run("git init -qb main; echo one > a.txt; git add -A; git commit -qm first");
        return project;
    }

    /** Gives the output of a script that must succeed. */
    public String run(String script) throws Exception {
        // Through stdin, which unlike an argument does not depend on the locale.
        Command.Outcome outcome = Command.run(
                new ProcessBuilder("env", "LC_ALL=C", "bash", "-e").directory(folder.toFile()), SETUP + script);
        assertThat(outcome.exitCode())
                .as("%s gave %s", script, outcome.stderr())
                .isZero();
        return outcome.stdout();
    }

    public HostProject beside(String name) {
        return new HostProject(folder.resolveSibling(name));
    }

    public StdioClient serve(String runtime, Path state, String... flags) throws Exception {
        return StdioClient.on(
                runtime,
                state,
                Stream.concat(Stream.of("--pool", "0", "--workspace", folder.toString()), Stream.of(flags))
                        .toArray(String[]::new));
    }
}
