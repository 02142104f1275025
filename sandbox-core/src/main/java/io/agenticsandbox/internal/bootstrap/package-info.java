/** Assembles the server: chooses a runtime, fills the pool, and cleans up after dead servers. */
@NullMarked
package io.agenticsandbox.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
