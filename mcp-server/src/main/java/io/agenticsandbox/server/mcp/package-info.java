/**
 * MCP apart from its transports. A {@link io.agenticsandbox.server.mcp.Conversation} takes one client's messages, of
 * either era, and {@link io.agenticsandbox.server.mcp.McpService} holds the methods that both eras share.
 */
@NullMarked
package io.agenticsandbox.server.mcp;

import org.jspecify.annotations.NullMarked;
