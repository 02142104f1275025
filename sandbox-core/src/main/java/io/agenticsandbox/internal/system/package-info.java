/** Programs, folders, threads and ids on the host. */
@NullMarked
package io.agenticsandbox.internal.system;

import org.jspecify.annotations.NullMarked;
