"""`exf cache`: show or prune the cache."""

from contextlib import suppress
from dataclasses import asdict
from types import SimpleNamespace
from typing import Annotated

import typer
from typer import Option

from exhibit_format.errors import CannotRun
from verifier.cli import terminal
from verifier.cli.options import Json
from verifier.support.cache import Cache
from verifier.support.cache_upkeep import BLOBS, measure, prune
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted, size_text

app = typer.Typer()


@app.callback(invoke_without_command=True)
def show(context: typer.Context, json: Json = False) -> None:
    """Show what the cache holds, or prune it."""
    if context.invoked_subcommand:
        context.obj = SimpleNamespace(json=json)  # for `exf cache --json prune`
        return
    cache = Cache()
    usages = measure(cache)
    total = sum(usage.size for usage in usages)
    message = f"{cache.folder} holds {size_text(total)}"
    if json:
        fields = {"folder": cache.folder, "size": total, "kinds": [asdict(usage) for usage in usages]}
        terminal.print_json(outcome_fields(None, message) | fields)
        return
    terminal.say(message)
    for usage in usages:
        terminal.say(f"  {usage.kind:<18}{size_text(usage.size):>10}  {counted(usage.entries, 'entry', 'entries')}")


@app.command("prune")
def prune_command(
    context: typer.Context,
    days: Annotated[int, Option(min=0, metavar="N", help="Remove what has not been used for this many days.")] = 30,
    everything: Annotated[bool, Option("--all", help="Remove everything, even blobs that thin exhibits need.")] = False,
    images: Annotated[bool, Option("--images", help="Also remove the Docker images that exf imported.")] = False,
    json: Json = False,
) -> None:
    """Remove what has not been used lately."""
    json = json or context.obj.json
    cache = Cache()
    freed = prune(cache, 0 if everything else days, blobs_too=everything)
    removed = 0
    if images:
        from verifier.sandbox.images import remove_images

        with suppress(CannotRun):  # no engine, so no images
            removed = len(remove_images())
    message = f"freed {size_text(freed)}"
    if images:
        message += f", and removed {counted(removed, 'Docker image')}"
    if json:
        terminal.print_json(outcome_fields(None, message) | {"freed": freed, "images": removed})
        return
    terminal.say(message)
    if kept := sum(usage.size for usage in measure(cache) if usage.kind == BLOBS):
        terminal.say(f"kept {size_text(kept)} of blobs, which thin exhibits may need; --all removes them too")
