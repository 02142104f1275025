/** MCP on standard input and output, a message a line. The SDK's transports drop or die on bad lines. */
@NullMarked
package io.agenticsandbox.server.stdio;

import org.jspecify.annotations.NullMarked;
