/** The agent's operations as typed calls. Nothing that the agent answers is trusted beyond its own sandbox. */
@NullMarked
package io.agenticsandbox.internal.agent;

import org.jspecify.annotations.NullMarked;
