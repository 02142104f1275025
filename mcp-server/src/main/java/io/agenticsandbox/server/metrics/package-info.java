/** Prometheus metrics. */
@NullMarked
package io.agenticsandbox.server.metrics;

import org.jspecify.annotations.NullMarked;
