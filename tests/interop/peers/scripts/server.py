"""A server on the official Python SDK, which asks its client for input in both eras."""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp import types
from mcp.server.mcpserver import (
    AcceptedElicitation,
    Context,
    Elicit,
    ElicitationResult,
    ListRoots,
    MCPServer,
    Resolve,
    Sample,
)
from pydantic import BaseModel, Field

server = MCPServer("travel", log_level="WARNING")
bookings: list[str] = []


class Traveller(BaseModel):
    name: str
    nights: int


class Fare(BaseModel):
    city: str
    euros: float


def ask_traveller(city: str) -> Elicit[Traveller]:
    return Elicit(f"Who goes to {city}?", Traveller)


def ask_roots() -> ListRoots:
    return ListRoots()


def ask_model(folders: Annotated[types.ListRootsResult, Resolve(ask_roots)]) -> Sample:
    question = types.TextContent(text=f"Plan from {folders.roots[0].uri}")
    return Sample([types.SamplingMessage(role="user", content=question)], max_tokens=20)


@server.tool()
async def fare(
    city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})], context: Context
) -> Fare:
    """Over HTTP in 2026-07-28, the SDK refuses a call whose header does not repeat `city`."""
    await context.report_progress(1, 2, "searching")
    return Fare(city=city, euros=99.5)


@server.tool()
async def book(
    city: str,
    answer: Annotated[ElicitationResult[Traveller], Resolve(ask_traveller)],
    context: Context,
) -> str:
    """Takes one round of input."""
    if not isinstance(answer, AcceptedElicitation):
        return f"Not booked: {answer.action}"
    bookings.append(f"{answer.data.name}: {answer.data.nights} nights in {city}")
    await context.notify_resource_updated("travel://bookings")
    return bookings[-1]


@server.tool()
def plan(answer: Annotated[types.CreateMessageResult, Resolve(ask_model)]) -> str:
    """Takes two rounds, because the second question depends on the first answer."""
    assert isinstance(answer.content, types.TextContent)
    return f"{answer.model}: {answer.content.text}"


@server.resource("travel://bookings")
def list_bookings() -> str:
    return "\n".join(bookings)


@server.prompt()
def postcard(city: str) -> str:
    return f"Write from {city}."


def serve_http(json_response: bool) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    app = server.streamable_http_app(json_response=json_response)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    if "--http" in sys.argv:
        serve_http(json_response="--json" in sys.argv)
    else:
        server.run()
