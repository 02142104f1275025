/** Sandboxes as containers. Host folders are bound only into a local engine, so another may be in a VM or on another machine. */
@NullMarked
package io.agenticsandbox.internal.runtime.docker;

import org.jspecify.annotations.NullMarked;
