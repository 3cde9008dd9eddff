// The official TypeScript client uses the tasks of 2025-11-25, and prints what it saw. The SDK checks each
// message against its own schemas.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const client = new Client({ name: "tasks", version: "1.0" }, { capabilities: { elicitation: { form: {} } } });
const seen = { errors: [] };
client.onerror = (error) => seen.errors.push(String(error));
client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
  seen.asked = params._meta;
  return { action: "accept", content: { name: "Ada" } };
});
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));

// Once it has listed a tool, the client knows whether to call it as a task.
await client.listTools();
const { tasks } = client.experimental;
for await (const message of tasks.callToolStream({ name: "greet", arguments: {} })) {
  seen[message.type] = message.task ?? message.result ?? String(message.error);
}

const { value: second } = await tasks.callToolStream({ name: "greet", arguments: {} }).next();
seen.cancelled = await tasks.cancelTask(second.task.taskId);
seen.listed = (await tasks.listTasks()).tasks.map((task) => task.status).sort();

console.log(JSON.stringify(seen));
await client.close();
