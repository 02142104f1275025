/** What happens in a server: its audit log, each sandbox's log, and events for clients and webhooks. */
@NullMarked
package io.agenticsandbox.internal.events;

import org.jspecify.annotations.NullMarked;
