/**
 * What callers may send. {@link io.agenticsandbox.schema.ToolSchema} loads a tool's JSON Schema, and
 * {@link io.agenticsandbox.schema.ArgumentDecoder} holds arguments to it.
 */
@NullMarked
package io.agenticsandbox.schema;

import org.jspecify.annotations.NullMarked;
