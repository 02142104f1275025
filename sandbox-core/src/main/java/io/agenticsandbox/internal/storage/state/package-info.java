/** A sandbox's state at one moment: what children inherit, checkpoints hold, and copies start from. */
@NullMarked
package io.agenticsandbox.internal.storage.state;

import org.jspecify.annotations.NullMarked;
