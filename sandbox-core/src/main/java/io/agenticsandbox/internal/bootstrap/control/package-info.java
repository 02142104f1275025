/**
 * Lets the operator's commands reach running servers, stdio ones too, through a Unix socket in each server's private
 * folder. A request is one JSON object. The answer is any number of pieces of output, then one JSON object.
 */
@NullMarked
package io.agenticsandbox.internal.bootstrap.control;

import org.jspecify.annotations.NullMarked;
