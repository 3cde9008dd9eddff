// The official TypeScript client, under the remote control that src/official.rs describes.

import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";

import {
  Client,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, target, manner] = process.argv.slice(2);
const helpful = manner === "helpful";
const LOG_LEVEL = "warning";

const capabilities = helpful ? { elicitation: { form: {}, url: {} }, roots: {}, sampling: {} } : {};
const client = new Client({ name: "official", version: "1.0" }, { capabilities, versionNegotiation: { mode } });
const hasHandshake = () => client.getProtocolEra() === "legacy";

const inbox = [];
const arrivals = new EventEmitter();
let userAnswer;

function receive(message) {
  inbox.push(message);
  arrivals.emit(message.method);
}

function answer(method, reply) {
  client.setRequestHandler(method, async (request) => {
    receive(request);
    return reply();
  });
}

if (helpful) {
  answer("elicitation/create", () => userAnswer);
  answer("roots/list", () => ({ roots: [{ uri: "file:///pantry" }] }));
  answer("sampling/createMessage", () => ({
    role: "assistant",
    model: "canned",
    content: { type: "text", text: "Well stocked." },
  }));
}
client.fallbackNotificationHandler = async (notification) => receive(notification);
// Unlike `onprogress`, this still sees a report that is read together with the call's result.
client.setNotificationHandler("notifications/progress", receive);

const actions = {
  describe: () => ({
    revision: client.getNegotiatedProtocolVersion(),
    name: client.getServerVersion().name,
    instructions: client.getInstructions(),
    capabilities: client.getServerCapabilities(),
  }),
  "tools/list": () => client.listTools(),
  "tools/call": (params) => {
    const _meta = hasHandshake() ? {} : { [LOG_LEVEL_META_KEY]: LOG_LEVEL };
    return client.callTool({ ...params, _meta }, { onprogress() {} });
  },
  "resources/list": () => client.listResources(),
  "resources/templates/list": () => client.listResourceTemplates(),
  "resources/read": (params) => client.readResource(params),
  "prompts/list": () => client.listPrompts(),
  "prompts/get": (params) => client.getPrompt(params),
  "completion/complete": (params) => client.complete(params),
  async follow({ uri }) {
    if (hasHandshake()) await client.subscribeResource({ uri });
    else await client.listen({ resourceSubscriptions: [uri], toolsListChanged: true });
  },
  async "want logs"() {
    if (hasHandshake()) await client.setLoggingLevel(LOG_LEVEL);
  },
  "will answer"(result) {
    userAnswer = result;
  },
  async received({ method }) {
    const position = () => inbox.findIndex((message) => message.method === method);
    if (position() < 0) await once(arrivals, method, { signal: AbortSignal.timeout(60_000) });
    return inbox.splice(position(), 1)[0].params ?? {};
  },
};

await client.connect(
  URL.canParse(target)
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target }),
);
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};

for await (const line of createInterface({ input: process.stdin })) {
  const [action, argument] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await actions[action](argument) }));
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error;
    console.log(JSON.stringify({ error: { code: error.code, message: error.message, data: error.data } }));
  }
}
await client.close();
