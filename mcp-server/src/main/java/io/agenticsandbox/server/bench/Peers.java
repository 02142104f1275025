package io.agenticsandbox.server.bench;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds the drivers where {@code build-support/install-tools peers} puts them. */
final class Peers {
    private final Optional<Path> folder;

    Peers(BenchContext bench) {
        folder = bench.peers().map(tools -> tools.toAbsolutePath().resolve("peers"));
    }

    Optional<List<String>> python(String driver, String... arguments) {
        return command("python/bin/python", "python/" + driver, arguments);
    }

    Optional<List<String>> node(String driver) {
        return command("node/node_modules/node/bin/node", "node/" + driver);
    }

    /** Adds the programs that were installed because the system lacks them. */
    Map<String, String> environment() {
        return folder.map(peers -> Map.of(
                        "PATH",
                        System.getenv().getOrDefault("PATH", "/usr/bin:/bin")
                                + File.pathSeparator
                                + peers.resolve("programs/bin")))
                .orElse(Map.of());
    }

    private Optional<List<String>> command(String interpreter, String driver, String... arguments) {
        return folder.filter(
                        peers -> Files.isExecutable(peers.resolve(interpreter)) && Files.exists(peers.resolve(driver)))
                .map(peers -> Stream.concat(
                                Stream.of(interpreter, driver)
                                        .map(file -> peers.resolve(file).toString()),
                                Stream.of(arguments))
                        .toList());
    }
}
