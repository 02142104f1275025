/** What a sandbox may do: the operator's hosts and capabilities, narrowed at each generation. */
@NullMarked
package io.agenticsandbox.internal.policy;

import org.jspecify.annotations.NullMarked;
