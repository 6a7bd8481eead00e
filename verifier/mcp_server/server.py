"""The protocol's side, through the official SDK."""

import inspect
import threading
from functools import partial
from typing import Any

import anyio
import anyio.to_thread
import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from exhibit_format.version import __version__
from verifier.mcp_server.calls import answer
from verifier.mcp_server.replies import NOTICE
from verifier.mcp_server.settings import Settings
from verifier.mcp_server.tools import TOOLS, Request

_CALLS_AT_ONCE = 2  # each one already runs its tests side by side
_INSTRUCTIONS = (
    "exf packs a bug fix and its test into an exhibit: a signed file that shows the test failing before the fix and "
    "passing after it. Paths are taken from {root}, and must stay inside it. Each reply is a JSON object: `status` is "
    "ok, not-proven, usage, rejected, untrusted, cannot-run or bug, and `truncated` names the fields that were cut. "
    "A hint may name an option of the command line: use the parameter of that name, if the tool has one. "
)


def serve(settings: Settings) -> None:
    anyio.run(_serve, settings)


def build_server(settings: Settings) -> Server[Any]:
    turns = anyio.CapacityLimiter(_CALLS_AT_ONCE)

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        over = threading.Event()
        call = partial(answer, params.name, params.arguments or {}, settings, over.is_set)
        try:
            reply = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=turns)
        finally:
            over.set()
        return types.CallToolResult(content=[types.TextContent(type="text", text=reply.text)], is_error=reply.failed)

    instructions = _INSTRUCTIONS.format(root=ascii(str(settings.root.folder))) + NOTICE
    return Server(
        "exf", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _serve(settings: Settings) -> None:
    server = build_server(settings)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def _describe(name: str, tool: type[Request]) -> types.Tool:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    return types.Tool(
        name=name,
        description=inspect.getdoc(tool),
        input_schema={key: value for key, value in schema.items() if key not in ("title", "description")},
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=name == "pack"
        ),
    )
