// A server on the official TypeScript SDK that advertises MCP Apps. Its tool returns the client's extensions.
// package-lock.json pins this SDK, as a dependency of the reference servers.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const capabilities = { extensions: { "io.modelcontextprotocol/ui": {} } };
const server = new McpServer({ name: "apps", version: "1.0" }, { capabilities });
server.registerTool("extensions", {}, () => ({
  content: [{ type: "text", text: JSON.stringify(server.server.getClientCapabilities().extensions) }],
}));
await server.connect(new StdioServerTransport());
