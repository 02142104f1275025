/** Copies host files into sandboxes, and saves sandboxes' files for the user. */
@NullMarked
package io.agenticsandbox.internal.agent.files;

import org.jspecify.annotations.NullMarked;
