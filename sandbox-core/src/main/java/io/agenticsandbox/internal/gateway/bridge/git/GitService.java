package io.agenticsandbox.internal.gateway.bridge.git;

/** The two programs that a git server offers. */
enum GitService {
    FETCH("git-upload-pack"),
    PUSH("git-receive-pack");

    private final String program;

    GitService(String program) {
        this.program = program;
    }

    String program() {
        return program;
    }
}
