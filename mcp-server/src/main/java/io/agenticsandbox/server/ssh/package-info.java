/** An SSH server that runs on the client's side, and turns each SSH channel into a stream to a sandbox. */
@NullMarked
package io.agenticsandbox.server.ssh;

import org.jspecify.annotations.NullMarked;
