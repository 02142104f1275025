/** A client that needs nothing of this project but its launcher. */
@NullMarked
package io.agenticsandbox.examples;

import org.jspecify.annotations.NullMarked;
