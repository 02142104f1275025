package io.agenticsandbox.examples;

enum Transport {
    STDIO,
    STREAMABLE_HTTP,
    SSE
}
