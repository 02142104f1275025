package io.agenticsandbox;

import java.nio.file.Path;
import java.util.Optional;

/**
 * A git branch on the host that holds a sandbox's commits.
 *
 * @param name such as sandbox/main
 * @param commits the number of commits that were new to the user's repository
 * @param bundle the file that holds the branch, if the server may not write to the repository
 */
public record Branch(String name, int commits, Optional<Path> bundle) {}
