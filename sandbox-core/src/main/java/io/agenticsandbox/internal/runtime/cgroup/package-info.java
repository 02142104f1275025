/** Control groups of version 1 and 2, where the host lets this process make them. */
@NullMarked
package io.agenticsandbox.internal.runtime.cgroup;

import org.jspecify.annotations.NullMarked;
