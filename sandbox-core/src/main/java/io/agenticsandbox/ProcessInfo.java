package io.agenticsandbox;

import java.util.OptionalInt;

/** A background process. It has no exit code while it runs. */
public record ProcessInfo(String process, String command, OptionalInt exitCode) {}
