/** Services that a sandbox finds on its own loopback, and that the host carries out with credentials of its own. */
@NullMarked
package io.agenticsandbox.internal.gateway.bridge;

import org.jspecify.annotations.NullMarked;
