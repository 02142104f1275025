/** The tools. The toolbox decodes and renders; each tool only maps its arguments to a sandbox and back. */
@NullMarked
package io.agenticsandbox.server.tools;

import org.jspecify.annotations.NullMarked;
