/** MCP on standard input and output, one message per line. The SDK's transports drop bad lines or fail on them. */
@NullMarked
package io.agenticsandbox.server.stdio;

import org.jspecify.annotations.NullMarked;
