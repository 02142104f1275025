/** Any NATS client inside a sandbox, held to its family's subjects. */
@NullMarked
package io.agenticsandbox.internal.gateway.bridge.nats;

import org.jspecify.annotations.NullMarked;
