/**
 * A sandbox as data, and the rules by which it changes. Nothing here does I/O, takes a lock or reads a clock. Begin with
 * {@code Transitions}.
 */
@NullMarked
package io.agenticsandbox.internal.lifecycle.model;

import org.jspecify.annotations.NullMarked;
