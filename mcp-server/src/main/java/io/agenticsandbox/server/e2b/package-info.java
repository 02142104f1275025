/**
 * Answers E2B's APIs with the server's own sandboxes. {@link io.agenticsandbox.server.e2b.E2bApi} checks each request's token and
 * passes it to the control plane, to the services of E2B's guest daemon envd, or to the code interpreter.
 */
@NullMarked
package io.agenticsandbox.server.e2b;

import org.jspecify.annotations.NullMarked;
