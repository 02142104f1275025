/**
 * The interface between sandboxes and the runtimes that isolate them. A
 * {@link io.agenticsandbox.internal.runtime.SandboxRuntime} makes {@link io.agenticsandbox.internal.runtime.Disk}s,
 * and a disk starts {@link io.agenticsandbox.internal.runtime.Machine}s. Pooling, limits and lifetimes are decided
 * above it, once.
 */
@NullMarked
package io.agenticsandbox.internal.runtime;

import org.jspecify.annotations.NullMarked;
