/**
 * Images and their cache. An {@link io.agenticsandbox.internal.image.Image} comes from the base definition or from
 * Docker, and each runtime takes it in its own {@link io.agenticsandbox.internal.image.ImageFormat}.
 */
@NullMarked
package io.agenticsandbox.internal.image;

import org.jspecify.annotations.NullMarked;
