import assert from "node:assert/strict";
import { Sandbox as Interpreter } from "@e2b/code-interpreter";
import { Sandbox } from "e2b";

const sandbox = await Sandbox.create({ envs: { A: "é" } });
assert.equal((await sandbox.commands.run("echo $A $USER")).stdout, "é user\n");
await assert.rejects(sandbox.commands.run("exit 3"), { exitCode: 3 });

await sandbox.files.makeDir("watched");
const change = Promise.withResolvers();
const watcher = await sandbox.files.watchDir("watched", change.resolve);
await sandbox.files.write([{ path: "watched/a b.txt", data: "one" }, { path: "c", data: "two" }]);
assert.equal((await change.promise).name, "a b.txt");
await watcher.stop();

await sandbox.pause();
const resumed = await Sandbox.connect(sandbox.sandboxId);
assert.equal(await resumed.files.read("watched/a b.txt"), "one");
await resumed.kill();
assert.equal(await resumed.isRunning(), false);

const interpreter = await Interpreter.create();
await interpreter.runCode("x = 6");
assert.equal((await interpreter.runCode("x * 7")).text, "42");
await interpreter.kill();
