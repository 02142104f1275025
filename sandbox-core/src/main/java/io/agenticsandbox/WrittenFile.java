package io.agenticsandbox;

/** The absolute path of a file that was written, and its size now. */
public record WrittenFile(String path, long size) {}
