// What the drivers use of their packages, so that checking them needs no peer installed.

declare module "@anthropic-ai/sandbox-runtime" {
  export const SandboxManager: {
    initialize(config: {
      network: { allowedDomains: string[]; deniedDomains: string[] };
      filesystem: { denyRead: string[]; allowWrite: string[]; denyWrite: string[] };
    }): Promise<void>;
    wrapWithSandbox(command: string, shell?: string): Promise<string>;
    cleanupAfterCommand(): void;
    reset(): Promise<void>;
  };
}

declare module "@modelcontextprotocol/sdk/server/index.js" {
  export class Server {
    constructor(info: { name: string; version: string }, options: { capabilities: { tools: object } });
    setRequestHandler(schema: object, handler: () => object): void;
    connect(transport: object): Promise<void>;
  }
}

declare module "@modelcontextprotocol/sdk/server/stdio.js" {
  export class StdioServerTransport {}
}

declare module "@modelcontextprotocol/sdk/types.js" {
  export const CallToolRequestSchema: object;
  export const ListToolsRequestSchema: object;
}
