/**
 * The one way out of a sandbox, and in. Start at Gateway. A Link takes one machine's connections, Egress speaks the
 * proxies' protocols, and Ingress serves exposed ports.
 */
@NullMarked
package io.agenticsandbox.internal.gateway;

import org.jspecify.annotations.NullMarked;
