/** What the server tells Prometheus. */
@NullMarked
package io.agenticsandbox.server.metrics;

import org.jspecify.annotations.NullMarked;
