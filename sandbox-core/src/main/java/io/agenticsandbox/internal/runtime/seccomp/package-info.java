/** One allow-list of system calls, in the forms that Docker and bubblewrap take. */
@NullMarked
package io.agenticsandbox.internal.runtime.seccomp;

import org.jspecify.annotations.NullMarked;
