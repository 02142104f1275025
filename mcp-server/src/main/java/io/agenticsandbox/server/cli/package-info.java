/** The command line. Each command is one class, and all commands take the same settings. */
@NullMarked
package io.agenticsandbox.server.cli;

import org.jspecify.annotations.NullMarked;
