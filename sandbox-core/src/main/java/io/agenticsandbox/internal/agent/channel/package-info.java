/**
 * The one byte stream to a sandbox's agent, shared by many {@link io.agenticsandbox.internal.agent.channel.Exchange}s. The
 * agent may be hostile: whatever it sends is bounded, and a breach of the protocol closes its channel alone.
 */
@NullMarked
package io.agenticsandbox.internal.agent.channel;

import org.jspecify.annotations.NullMarked;
