/** Plain git inside a sandbox, against the repositories that the operator allows. */
@NullMarked
package io.agenticsandbox.internal.gateway.bridge.git;

import org.jspecify.annotations.NullMarked;
