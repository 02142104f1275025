/** The command line: one class a command, all taking the same settings. */
@NullMarked
package io.agenticsandbox.server.cli;

import org.jspecify.annotations.NullMarked;
