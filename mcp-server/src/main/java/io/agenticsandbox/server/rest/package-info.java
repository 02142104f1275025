/** The REST API. tool-schemas defines its routes and decodes their arguments; each handler here calls the core or a tool. */
@NullMarked
package io.agenticsandbox.server.rest;

import org.jspecify.annotations.NullMarked;
