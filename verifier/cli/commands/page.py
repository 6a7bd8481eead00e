"""`exf page`: write the page that verifies and replays exhibits in a browser."""

from pathlib import Path
from typing import Annotated

from typer import Option

from verifier.cli.options import Force, Json
from verifier.cli.progress import showing_progress
from verifier.cli.publishing import print_result
from verifier.support.cache import Cache
from verifier.support.outputs import check_file, writing_file
from verifier.support.wording import size_text


def command(
    *,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Where to write it.")] = Path("verify.html"),
    no_replay: Annotated[
        bool, Option("--no-replay", help="Leave out Pyodide. The page is then small, and only verifies.")
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write one offline page that verifies exhibits in a browser, and replays those in pure Python."""
    from verifier.publish.browser.complete_page import complete_page

    check_file(output, overwrite=force)
    with showing_progress() as progress:
        page = complete_page(Cache(), progress, replay=not no_replay)
    with writing_file(output, overwrite=force) as file:
        file.write(page)
    message = f"wrote {output} ({size_text(len(page))})"
    fields = {"file": output, "size": len(page), "replay": not no_replay}
    print_result(message, fields, [("next", "open it in a browser, and drop an exhibit on it")], [], json=json)
