/** Client-side code, built on the MCP SDK's client. The demo and the benchmarks use it. */
@NullMarked
package io.agenticsandbox.server.client;

import org.jspecify.annotations.NullMarked;
