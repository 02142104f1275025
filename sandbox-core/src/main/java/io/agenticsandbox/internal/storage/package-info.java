/** What a sandbox keeps besides its disk: saved states, and the baseline of its copy of the user's project. */
@NullMarked
package io.agenticsandbox.internal.storage;

import org.jspecify.annotations.NullMarked;
