/**
 * Schemas for callers' input. {@link io.agenticsandbox.schema.ToolSchema} loads a tool's JSON Schema, and
 * {@link io.agenticsandbox.schema.ArgumentDecoder} validates arguments against it.
 */
@NullMarked
package io.agenticsandbox.schema;

import org.jspecify.annotations.NullMarked;
