"""`exf drift`: say which code that an exhibit's tests depend on has changed."""

from pathlib import Path
from typing import Annotated

import msgspec
from typer import Option

from exhibit_format.errors import UsageError
from exhibit_format.model.test_ids import TestId
from exhibit_format.reader import Opened
from verifier.cli import screens, terminal
from verifier.cli.options import ExhibitFile, Force, Json
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import CodeTrustOptions
from verifier.ecosystems.drift import Key
from verifier.reuse.drift import DEFAULT_DEPTH, Drift, drift_fields, find_drift, rebuild_graph
from verifier.reuse.drift_delta import MAX_DEPTH, Side, digest_of, read_delta
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.support.outputs import check_file, writing_file
from verifier.support.wording import counted, some_of
from verifier.verify.verifying import open_verified

_MAX_SHOWN = 20


def command(
    *,
    file: ExhibitFile,
    repo: Annotated[str | None, Option(metavar="PATH|URL", help="The repository, if not the one you are in.")] = None,
    revision: Annotated[
        str | None, Option("--at", metavar="REV|FOLDER", help="The code to compare with.", show_default="HEAD")
    ] = None,
    side: Annotated[
        Side | None, Option(case_sensitive=False, help="The exhibit's state.", show_default="fixed, if it has one")
    ] = None,
    depth: Annotated[
        int | None,
        Option(
            min=0, max=MAX_DEPTH, metavar="N", help="Steps to follow from what ran.", show_default=str(DEFAULT_DEPTH)
        ),
    ] = None,
    budget: Annotated[
        int | None, Option(min=0, metavar="BYTES", help="Print this much of the source of what changed.")
    ] = None,
    save_delta: Annotated[Path | None, Option(metavar="FILE", help="Write how the graph changed.")] = None,
    apply_delta: Annotated[
        Path | None, Option(metavar="FILE", help="Rebuild the later graph from a saved delta, with no repository.")
    ] = None,
    trust: CodeTrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Say which code that an exhibit's tests depend on has changed since. Runs nothing."""
    if apply_delta and any(each is not None for each in (repo, revision, side, depth, budget, save_delta)):
        raise UsageError("conflicting-options", "--apply-delta takes the states and the depth from the delta alone")
    if save_delta:
        check_file(save_delta, overwrite=force)
    opened = open_verified(file, trust.policy(), trust.now())
    if apply_delta:
        _rebuild(opened, apply_delta, json=json)
        return
    with showing_progress() as progress:
        steps = DEFAULT_DEPTH if depth is None else depth
        context = Context(progress=progress)
        drift = find_drift(opened, context, repo=repo, at=revision or "HEAD", side=side, depth=steps, budget=budget)
    if save_delta:
        with writing_file(save_delta, overwrite=force) as out:
            out.write(msgspec.json.encode(drift.delta()) + b"\n")
    if json:
        terminal.print_json(drift_fields(drift))
    else:
        _show(drift)
        terminal.rows("wrote", [save_delta] if save_delta else [])
        _show_excerpts(drift)
    terminal.finish(drift.error.status if drift.error else "ok")


def _rebuild(opened: Opened, path: Path, *, json: bool) -> None:
    """Rebuild the later graph from a saved delta, and print it or its digest."""
    delta = read_delta(path)
    nodes = rebuild_graph(opened, delta)
    message = f"rebuilt a graph of {counted(len(nodes), 'node')}, with the digest that the delta names"
    if json:
        fields = {"id": opened.id, "side": delta.side, "depth": delta.depth}
        graph = {"graphs": {"old": delta.old, "new": digest_of(nodes)}}
        listed = {"nodes": msgspec.to_builtins([nodes[key] for key in sorted(nodes)])}
        terminal.print_json(outcome_fields(None, message) | fields | graph | listed)
    else:
        terminal.say(message)
        terminal.row("digest", digest_of(nodes))


def _show(drift: Drift) -> None:
    differences, style = drift.differences, terminal.DOUBTFUL if drift.error else terminal.GOOD
    terminal.say(terminal.paint(drift.outcome.upper(), style), "  ", terminal.paint(drift.message, terminal.STRONG))
    at = f"commit {drift.at.commit}" if drift.at.commit else f"tree {drift.at.tree}"
    terminal.row("compared", f"the exhibit's {drift.side} state with {at}")
    for each in differences.changed[:_MAX_SHOWN]:
        terminal.row(each.change, Key(each.path, each.symbol), f" ({each.kind}{', ran' if each.ran else ''})")
        terminal.rows("", [each.detail] if each.detail else [])
        if each.via[1:]:
            steps = (TestId.parse(step).name or step for step in each.via)
            terminal.row("", terminal.paint(f"via {' > '.join(steps)}", terminal.FAINT))
    more = len(differences.changed) - _MAX_SHOWN
    if more > 0:
        terminal.row("", f"and {more} more, which --json lists")
    doubts = [each for each in differences.unknown if each.suspects]
    lines = (f"{Key(each.path, each.symbol)}: {each.why}; see {some_of(each.suspects)}" for each in doubts)
    terminal.rows("unknown", lines, limit=3)
    if quiet := len(differences.unknown) - len(doubts):
        text = f"{counted(quiet, 'reference')} could not be followed, but no further change lies where they could lead"
        terminal.row("" if doubts else "unknown", text)
    if beyond := differences.beyond_depth:
        terminal.row("beyond", f"{counted(beyond, 'more declaration')} at depth {drift.depth + 1}, not compared")
    screens.show_warnings(drift.warnings)


def _show_excerpts(drift: Drift) -> None:
    """Print the source of what changed, and name what did not fit into --budget."""
    left_out = [each for each in drift.excerpts or () if each.source is None]
    lines = [f"{Key(each.path, each.symbol)} ({counted(each.bytes, 'byte')})" for each in left_out]
    terminal.rows("no room", lines, limit=len(lines))
    for each in drift.excerpts or ():
        if each.source is not None:
            terminal.say()
            terminal.say(terminal.paint(f"# {Key(each.path, each.symbol)}", terminal.FAINT))
            for line in each.source.removesuffix("\n").split("\n"):
                terminal.say(line)
