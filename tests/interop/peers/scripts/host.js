// The official TypeScript client as a host that shows MCP Apps. It makes a handshake, compiles every
// schema, makes the calls in its second argument, and prints what it saw. The SDK warns on standard error.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";

const [target, calls] = process.argv.slice(2);

const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
const client = new Client({ name: "host", version: "1.0" }, { capabilities, versionNegotiation: { mode: "legacy" } });
await client.connect(
  URL.canParse(target)
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target }),
);

const validator = new AjvJsonSchemaValidator();
const { tools } = await client.listTools();
const validators = new Map(tools.map((tool) => [tool.name, validator.getValidator(tool.inputSchema)]));

const results = [];
for (const call of JSON.parse(calls)) {
  const { valid } = validators.get(call.name)(call.arguments);
  results.push({ valid, ...(await client.callTool(call)) });
}

const revision = client.getNegotiatedProtocolVersion();
console.log(JSON.stringify({ revision, capabilities: client.getServerCapabilities(), results }));
await client.close();
