// The smallest stdio server on the Node MCP SDK. The low-level class loads the fewest modules.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

// Node writes its compile cache only at an orderly exit, and a client ends its server with a signal.
process.once("SIGTERM", () => process.exit());

const server = new Server({ name: "one-tool", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "answer", description: "Gives 42.", inputSchema: { type: "object" } }],
}));
server.setRequestHandler(CallToolRequestSchema, () => ({ content: [{ type: "text", text: "42" }] }));
await server.connect(new StdioServerTransport());
