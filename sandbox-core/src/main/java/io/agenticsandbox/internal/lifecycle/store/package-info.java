/** Where sandboxes' specs and statuses are kept: SQLite for durable sandboxes, and memory for the rest. */
@NullMarked
package io.agenticsandbox.internal.lifecycle.store;

import org.jspecify.annotations.NullMarked;
