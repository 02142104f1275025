/** Sandboxes as containers. Nothing is bound from the host, so the engine may be in a VM or on another machine. */
@NullMarked
package io.agenticsandbox.internal.runtime.docker;

import org.jspecify.annotations.NullMarked;
