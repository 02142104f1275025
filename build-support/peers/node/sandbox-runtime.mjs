// Runs each line as `python3 -c` under sandbox-runtime, and replies with the output as a JSON string.
// As a library it starts Node and its proxies once. Its `srt` command would do so for each call.
import { execFile } from "node:child_process";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

// It starts several shells for each command, and its default, bash, is slower to start.
const SHELL = "/bin/sh";

/** @param {string} code */
async function run(code) {
  const quoted = `'${code.replaceAll("'", "'\\''")}'`;
  const command = await SandboxManager.wrapWithSandbox(`/usr/bin/python3 -c ${quoted}`, SHELL);
  try {
    return (await promisify(execFile)(SHELL, ["-c", command])).stdout;
  } finally {
    SandboxManager.cleanupAfterCommand();
  }
}

try {
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });
  for await (const code of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await run(code)));
  }
} finally {
  await SandboxManager.reset();
}
