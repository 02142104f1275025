/** What a caller may ask for. A {@code Grant} is all that a new sandbox gets, and is never more than the one it is made from. */
@NullMarked
package io.agenticsandbox.internal.lifecycle.admission;

import org.jspecify.annotations.NullMarked;
