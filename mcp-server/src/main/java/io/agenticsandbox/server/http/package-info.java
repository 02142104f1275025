/** MCP over Streamable HTTP and SSE on Jetty, behind one check of host, origin and token. */
@NullMarked
package io.agenticsandbox.server.http;

import org.jspecify.annotations.NullMarked;
