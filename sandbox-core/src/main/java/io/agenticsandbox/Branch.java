package io.agenticsandbox;

import java.nio.file.Path;
import java.util.Optional;

/**
 * A sandbox's commits on the host.
 *
 * @param name such as sandbox/main
 * @param commits how many of them the user's repository lacked
 * @param bundle the file that holds the branch, if the server may not write to the repository
 */
public record Branch(String name, int commits, Optional<Path> bundle) {}
