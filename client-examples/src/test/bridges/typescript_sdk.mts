// Lets the Java tests drive the TypeScript MCP SDK. BridgedClient describes the lines exchanged.
import { createInterface } from "node:readline";
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, transport, target, ...args] = process.argv.slice(2);

function emit(event: object): void {
  console.log(JSON.stringify(event));
}

function openTransport(): Transport {
  if (transport === "STDIO") {
    const env = process.env as Record<string, string>;
    return new StdioClientTransport({ command: target, args, env });
  }
  const headers = { Authorization: `Bearer ${process.env.AGENTIC_SANDBOX_TOKEN}` };
  return transport === "SSE"
    ? new SSEClientTransport(new URL(target), { requestInit: { headers } })
    : new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } });
}

const client = new Client(
  { name: "typescript-bridge", version: "1.0.0" },
  { versionNegotiation: { mode: era === "MODERN" ? "auto" : "legacy" } },
);
await client.connect(openTransport());
const { tools } = await client.listTools();
emit({ version: client.getNegotiatedProtocolVersion(), tools: tools.map((tool) => tool.name) });

const calls = new Map<number, AbortController>();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, cancel, tool, arguments: toolArguments } = JSON.parse(line);
  if (cancel) {
    calls.get(id)?.abort();
    continue;
  }
  const call = new AbortController();
  calls.set(id, call);
  client
    .callTool(
      { name: tool, arguments: toolArguments },
      { signal: call.signal, onprogress: ({ progress }) => emit({ id, progress }) },
    )
    .then(
      (reply) => emit({ id, reply }),
      (failure) => emit({ id, failure: String(failure) }),
    );
}
await client.close();
