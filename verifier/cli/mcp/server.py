"""The MCP server, on the official SDK."""

import inspect
import itertools
import threading
from functools import partial
from typing import Any

import anyio
import anyio.to_thread
import msgspec
from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from exhibit_format.version import __version__
from verifier.cli.mcp.calls import answer
from verifier.cli.mcp.replies import NOTICE
from verifier.cli.mcp.settings import ServerSettings
from verifier.cli.mcp.tools import TOOLS, Request

_MAX_CALLS_AT_ONCE = 2  # each one already runs its tests side by side
_PROGRESS_SECONDS = 10.0  # well within the minute after which some clients give up on a silent call
_INSTRUCTIONS = (
    "exf packs a bug fix and its test into an exhibit: a signed file that shows the test failing before the fix and "
    "passing after it. Paths are taken from {root}, and must stay inside it. Each reply is a JSON object: `status` is "
    "ok, not-proven, usage, rejected, untrusted, cannot-run or bug, and `truncated` names the fields that were cut. "
    "A hint may name an option of the command line: use the parameter of that name, if the tool has one. "
)


def serve(settings: ServerSettings) -> None:
    """Answer calls on standard input and output until the client leaves."""
    anyio.run(_serve, settings)


def build_server(settings: ServerSettings) -> Server[Any]:
    """Return a server that lists the tools, and runs each call in a thread."""
    turns = anyio.CapacityLimiter(_MAX_CALLS_AT_ONCE)

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name, tool) for name, tool in TOOLS.items()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {params.name!a}; the tools are: {', '.join(TOOLS)}")
        ended = threading.Event()
        call = partial(answer, params.name, params.arguments or {}, settings, ended.is_set)
        try:
            async with anyio.create_task_group() as reporting:
                reporting.start_soon(_report_progress, context, params.name)
                reply = await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=turns)
                reporting.cancel_scope.cancel()
        finally:
            ended.set()
        return types.CallToolResult(content=[types.TextContent(type="text", text=reply.text)], is_error=reply.failed)

    instructions = _INSTRUCTIONS.format(root=ascii(str(settings.root.folder))) + NOTICE
    return Server(
        "exf", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _report_progress(context: ServerRequestContext[Any], tool: str) -> None:
    """Report the seconds that a call has taken, until cancelled. The SDK sends them only to a client that asked."""
    for count in itertools.count(1):
        await anyio.sleep(_PROGRESS_SECONDS)
        await context.session.report_progress(count * _PROGRESS_SECONDS, message=f"{tool} has not finished yet")


async def _serve(settings: ServerSettings) -> None:
    server = build_server(settings)
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def _describe(name: str, tool: type[Request]) -> types.Tool:
    """Return a tool as the client sees it listed."""
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    return types.Tool(
        name=name,
        description=inspect.getdoc(tool),
        input_schema={key: value for key, value in schema.items() if key not in ("title", "description")},
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=name == "pack"
        ),
    )
