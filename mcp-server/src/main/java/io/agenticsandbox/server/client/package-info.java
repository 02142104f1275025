/** The server as a client sees it, through the MCP SDK's own client: the demo and the benchmarks start here. */
@NullMarked
package io.agenticsandbox.server.client;

import org.jspecify.annotations.NullMarked;
