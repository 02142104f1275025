/** Starting sandboxes, and keeping started ones ready. */
@NullMarked
package io.agenticsandbox.internal.runtime.pool;

import org.jspecify.annotations.NullMarked;
