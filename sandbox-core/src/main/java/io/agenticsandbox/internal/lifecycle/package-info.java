/**
 * Who owns which sandbox, and for how long. Begin with {@code Registry}, which decides that, and {@code Instance},
 * which keeps a machine under each record.
 */
@NullMarked
package io.agenticsandbox.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
