package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.image.Image;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What a sandbox's root is made of.
 *
 * @param tools the host's folder for {@link GuestLayout#TOOLS}
 */
record SandboxRoot(Image image, RootMounts mounts, Optional<Path> tools) {}
