package io.agenticsandbox.internal.agent.channel;

import java.io.Closeable;
import java.io.InputStream;
import java.io.OutputStream;

/** A byte stream to an agent. Only the channel's own platform threads read and write it. */
public record Connection(InputStream input, OutputStream output, Closeable closer) {}
