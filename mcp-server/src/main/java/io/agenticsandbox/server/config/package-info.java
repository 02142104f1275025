/** The operator's settings. Each is one {@link io.agenticsandbox.server.config.Option}: a flag, a variable and a key. */
@NullMarked
package io.agenticsandbox.server.config;

import org.jspecify.annotations.NullMarked;
