/**
 * Creates, starts, stops and deletes sandboxes. Begin with {@code SandboxController}; {@code Lifecycle} shows how the
 * parts are connected.
 *
 * <p>Locks are taken in this order: a sandbox's machine lock, its family's commit lock, its tenant's lock. The locks of
 * {@code Capacity}, {@code Registry} and {@code Activity} come last, and no I/O happens under them.
 */
@NullMarked
package io.agenticsandbox.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
