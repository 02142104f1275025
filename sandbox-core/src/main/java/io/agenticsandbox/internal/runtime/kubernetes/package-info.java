/**
 * Sandboxes as Pods. Each has two containers: the sandbox, and a sidecar that the user's code cannot reach. The channel is an
 * exec in the sidecar, whose streams are handed to the agent; an attach would copy every frame to the node's logs.
 */
@NullMarked
package io.agenticsandbox.internal.runtime.kubernetes;

import org.jspecify.annotations.NullMarked;
