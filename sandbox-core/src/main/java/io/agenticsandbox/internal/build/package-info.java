/** Images that callers and the operator describe as recipes. */
@NullMarked
package io.agenticsandbox.internal.build;

import org.jspecify.annotations.NullMarked;
