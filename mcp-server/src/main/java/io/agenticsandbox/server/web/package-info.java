/** Query and response helpers that MCP's transports and the REST API share. */
@NullMarked
package io.agenticsandbox.server.web;

import org.jspecify.annotations.NullMarked;
