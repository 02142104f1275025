/** The host's files on their way into sandboxes, and sandboxes' files on their way to the user. */
@NullMarked
package io.agenticsandbox.internal.agent.files;

import org.jspecify.annotations.NullMarked;
