package io.agenticsandbox;

import java.time.Duration;

/** What a machine has used, as its host measures it. */
public record Usage(Duration processorTime, long memoryBytes) {}
