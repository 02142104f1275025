package io.agenticsandbox;

/** A PNG or JPEG that has been decoded once, and is small enough for a model. */
public record Picture(String mediaType, String base64) {}
