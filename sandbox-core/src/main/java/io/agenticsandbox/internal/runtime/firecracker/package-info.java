/** Firecracker: its binaries, its API and its jailer. */
@NullMarked
package io.agenticsandbox.internal.runtime.firecracker;

import org.jspecify.annotations.NullMarked;
