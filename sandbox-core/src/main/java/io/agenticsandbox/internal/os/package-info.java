/** Programs, folders, threads and ids on the host. */
@NullMarked
package io.agenticsandbox.internal.os;

import org.jspecify.annotations.NullMarked;
