package io.agenticsandbox.server.tools;

/** What one tool does. */
interface Tool {
    ToolResult call(ToolCall call) throws InterruptedException;
}
