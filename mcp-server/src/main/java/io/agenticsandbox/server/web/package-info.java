/** Queries and responses as MCP's transports and the REST API both read and write them. */
@NullMarked
package io.agenticsandbox.server.web;

import org.jspecify.annotations.NullMarked;
