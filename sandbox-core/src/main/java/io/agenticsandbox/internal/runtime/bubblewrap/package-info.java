/** Sandboxes as bubblewrap processes: no daemon, no root and no image needed. */
@NullMarked
package io.agenticsandbox.internal.runtime.bubblewrap;

import org.jspecify.annotations.NullMarked;
