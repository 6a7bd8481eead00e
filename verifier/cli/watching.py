"""`--watch`: show a command's progress on a live page too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from typer import Option

from exhibit_format.errors import ExhibitError
from verifier.cli.progress import showing_progress
from verifier.support.cache import Cache
from verifier.support.errors import outcome_fields
from verifier.support.progress import Progress

Watch = Annotated[bool, Option("--watch", help="Serve a live page on this machine, and print its address.")]


@contextmanager
def showing_and_serving(watch: bool, command: Literal["investigate", "batch"], title: str) -> Iterator[Progress]:
    """Yield a `Progress` for standard error. With `watch` it feeds a live page too, which is served for the block."""
    with showing_progress() as progress:
        if watch:
            with _serving_view(progress, command, title) as view:
                yield view
        else:
            yield progress


@contextmanager
def _serving_view(progress: Progress, command: str, title: str) -> Iterator[Progress]:
    """Yield the command's view. The address goes only to `progress`, so that the saved page never holds the token."""
    from verifier.publish.live.batch import BatchView
    from verifier.publish.live.feed import Feed
    from verifier.publish.live.investigation import InvestigationView
    from verifier.publish.live.server import serving
    from verifier.publish.live.view import POLICY, render

    cache = Cache()  # while it lives, no prune takes the page away
    feed = Feed(cache.new_log(command, ".html"), render("heartbeat"))
    view_class = BatchView if command == "batch" else InvestigationView
    view = view_class(progress, feed, title)
    with serving(feed, POLICY) as address:
        progress.note(f"watch at {address}")
        progress.note(f"the page is kept as {feed.path}")
        try:
            yield view
        except ExhibitError as error:
            view.stop(outcome_fields(error))
            raise
        finally:
            view.stop({"reason": None, "message": "exf was interrupted, or met a fault", "hint": "see the terminal"})
