/** Streams, HTTP, host names and outgoing connections: the parts that the gateway and its bridges are made of. */
@NullMarked
package io.agenticsandbox.internal.os.net;

import org.jspecify.annotations.NullMarked;
