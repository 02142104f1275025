/** What the host needs to know of the inside of a sandbox: the agent's code, the folders and the base image. */
@NullMarked
package io.agenticsandbox.guest;

import org.jspecify.annotations.NullMarked;
