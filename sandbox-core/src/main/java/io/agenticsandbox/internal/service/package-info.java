/**
 * The public API on top of the lifecycle: sessions, held sandboxes and controls. Each method checks its caller here.
 */
@NullMarked
package io.agenticsandbox.internal.service;

import org.jspecify.annotations.NullMarked;
