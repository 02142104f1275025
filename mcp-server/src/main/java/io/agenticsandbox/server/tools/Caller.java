package io.agenticsandbox.server.tools;

import io.agenticsandbox.Session;

/**
 * Who makes a call.
 *
 * @param scopedToCall a call that names no sandbox is ephemeral
 */
public record Caller(Session session, boolean scopedToCall) {}
