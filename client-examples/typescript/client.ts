// Connects over Streamable HTTP and keeps a variable between two calls.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

type CodeResult = { sandbox: string; result?: string };

async function runCode(client: Client, code: string, sandbox?: string): Promise<CodeResult> {
  const reply = await client.callTool({
    name: "run_code",
    arguments: { language: "javascript", code, sandbox },
  });
  // Code that throws is a result with an `exception`. An error means that nothing could be run.
  if (reply.isError) {
    throw new Error(JSON.stringify(reply.content));
  }
  return reply.structuredContent as CodeResult;
}

const url = process.argv[2];
const token = process.env.AGENTIC_SANDBOX_TOKEN;
if (!url || !token) {
  console.error("Usage: AGENTIC_SANDBOX_TOKEN=... node client.ts http://127.0.0.1:PORT/mcp");
  process.exit(2);
}

const client = new Client(
  { name: "typescript-example", version: "1.0.0" },
  { versionNegotiation: { mode: "auto" } },
);
await client.connect(
  new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  }),
);
try {
  // Protocol 2026-07-28 has no sessions, so later calls name the sandbox that the first one made.
  const { sandbox } = await runCode(client, "const prices = [12, 30]");
  const total = await runCode(client, "prices.reduce((sum, price) => sum + price)", sandbox);
  console.log("total:", total.result);
} finally {
  await client.close();
}
