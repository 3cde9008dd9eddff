"""The official Python client, under the remote control that src/official.rs describes."""

import asyncio
import json
import sys
import warnings
from collections import defaultdict
from contextlib import AsyncExitStack
from typing import Any

from mcp import Client, MCPDeprecationWarning, MCPError, StdioServerParameters, types
from pydantic import BaseModel

LOG_LEVEL: types.LoggingLevel = "warning"
PATIENCE_SECONDS = 60


def to_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Host:
    """Answers the server's requests, and keeps what it has been sent."""

    def __init__(self) -> None:
        self.inbox: dict[str, asyncio.Queue[object]] = defaultdict(asyncio.Queue)
        self.user_answer = types.ElicitResult(action="cancel")

    async def elicit(
        self, context: object, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        self.inbox["elicitation/create"].put_nowait(params)
        return self.user_answer

    async def sample(
        self, context: object, params: types.CreateMessageRequestParams
    ) -> types.CreateMessageResult:
        self.inbox["sampling/createMessage"].put_nowait(params)
        content = types.TextContent(text="Well stocked.")
        return types.CreateMessageResult(role="assistant", model="canned", content=content)

    async def roots(self, context: object) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": "file:///pantry"}]})

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        report = {"progress": progress, "total": total, "message": message}
        self.inbox["notifications/progress"].put_nowait(report)

    async def notice(self, message: types.ServerNotification | Exception) -> None:
        if isinstance(message, Exception):
            sys.exit(f"the client met an error: {message!r}")
        if not isinstance(message, types.ProgressNotification):
            self.inbox[message.method].put_nowait(message.params)


async def act(
    client: Client, host: Host, stack: AsyncExitStack, action: str, argument: dict[str, Any]
) -> object:
    has_handshake = client.protocol_version < "2026-07-28"
    match action:
        case "describe":
            return {
                "revision": client.protocol_version,
                "name": client.server_info and client.server_info.name,
                "instructions": client.instructions,
                "capabilities": client.server_capabilities,
            }
        case "tools/list":
            return await client.list_tools()
        case "tools/call":
            return await client.call_tool(**argument, progress_callback=host.progress)
        case "resources/list":
            return await client.list_resources()
        case "resources/templates/list":
            return await client.list_resource_templates()
        case "resources/read":
            return await client.read_resource(**argument)
        case "prompts/list":
            return await client.list_prompts()
        case "prompts/get":
            return await client.get_prompt(**argument)
        case "completion/complete":
            prompt = types.PromptReference.model_validate(argument["ref"])
            return await client.complete(prompt, argument["argument"])
        case "follow" if has_handshake:
            await client.subscribe_resource(**argument)
        case "follow":
            await stack.enter_async_context(
                client.listen(resource_subscriptions=[argument["uri"]], tools_list_changed=True)
            )
        case "want logs":
            if has_handshake:
                await client.set_logging_level(LOG_LEVEL)
        case "will answer":
            host.user_answer = types.ElicitResult.model_validate(argument)
        case "received":
            return await asyncio.wait_for(host.inbox[argument["method"]].get(), PATIENCE_SECONDS)
        case _:
            raise ValueError(f"unknown action: {action}")
    return None


async def main(mode: str, target: str, manner: str) -> None:
    host, helpful = Host(), manner == "helpful"
    client = Client(
        target if "://" in target else StdioServerParameters(command=target),
        mode=mode,
        log_level=LOG_LEVEL,
        read_timeout_seconds=PATIENCE_SECONDS,
        message_handler=host.notice,
        elicitation_callback=host.elicit if helpful else None,
        sampling_callback=host.sample if helpful else None,
        list_roots_callback=host.roots if helpful else None,
    )
    async with client, AsyncExitStack() as stack:
        while line := await asyncio.to_thread(sys.stdin.readline):
            try:
                answer = {"result": await act(client, host, stack, *json.loads(line))}
            except MCPError as error:
                answer = {"error": error.error}
            print(json.dumps(answer, default=to_json), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", MCPDeprecationWarning)
    asyncio.run(main(*sys.argv[1:]))
