/**
 * Carries all traffic into and out of sandboxes. Start at Gateway. A Link accepts one machine's connections, Egress
 * implements the proxy protocols, and Ingress serves exposed ports.
 */
@NullMarked
package io.agenticsandbox.internal.gateway;

import org.jspecify.annotations.NullMarked;
