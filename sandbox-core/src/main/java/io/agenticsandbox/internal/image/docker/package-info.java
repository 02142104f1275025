/** The Docker Engine API, for the docker runtime and for images. */
@NullMarked
package io.agenticsandbox.internal.image.docker;

import org.jspecify.annotations.NullMarked;
