/**
 * The transport-independent part of MCP. A {@link io.agenticsandbox.server.mcp.Conversation} handles one client's
 * messages, and {@link io.agenticsandbox.server.mcp.McpService} has the methods that both protocol eras share.
 */
@NullMarked
package io.agenticsandbox.server.mcp;

import org.jspecify.annotations.NullMarked;
