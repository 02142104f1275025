/** Describes the inside of a sandbox for the host: the agent's code, the folders and the base image. */
@NullMarked
package io.agenticsandbox.guest;

import org.jspecify.annotations.NullMarked;
