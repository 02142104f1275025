/** Advice for the model, drawn from how a run ended. */
@NullMarked
package io.agenticsandbox.internal.lifecycle.notice;

import org.jspecify.annotations.NullMarked;
