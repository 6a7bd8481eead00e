"""`exf import`: make an exhibit from a file of Exhibit A."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from verifier.cli import terminal
from verifier.cli.options import Force, Json, Key, NoRuntime, OutputFile, SandboxOption, Thin
from verifier.cli.pack_options import SharedPackOptions
from verifier.cli.packed import keep_if_uncertain, present
from verifier.cli.progress import showing_progress
from verifier.keys.signing import load_signer
from verifier.sandbox.context import Context


def _code(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Which code", show_default=False)


def _trust(text: str) -> Any:
    return Option(metavar="FILE", help=text, rich_help_panel="The archive's signature", show_default=False)


def command(
    *,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A Case as JSON, or an .eef archive.", readable=False, show_default=False)
    ],
    repo: Annotated[str | None, _code("PATH|URL", "The repository with the Case's commits.")] = None,
    buggy: Annotated[str | None, _code("STATE", "For a Case that names no commit: where its test fails.")] = None,
    fixed: Annotated[str | None, _code("STATE", "For such a Case: where its test passes.")] = None,
    hmac_key: Annotated[Path | None, _trust("The shared key of a v1, v2 or v3 archive.")] = None,
    trust_root: Annotated[Path | None, _trust("The trust root for a v4 archive.")] = None,
    trust_anchor: Annotated[Path | None, _trust("The anchor that pins that root.")] = None,
    pack_options: SharedPackOptions,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    thin: Thin = False,
    no_runtime: NoRuntime = False,
    output: OutputFile = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Make an exhibit from a Case or an archive of Exhibit A. Its test is run again, and judged afresh."""
    from verifier.collection import ledger
    from verifier.importers.exhibit_a.bundle import read_bundle
    from verifier.importers.exhibit_a.importing import import_bundle, origin_of
    from verifier.importers.exhibit_a.signatures import Credentials
    from verifier.pack.packing import Output

    request = pack_options.request(repo=repo, buggy=buggy, fixed=fixed)
    bundle = read_bundle(file, Credentials(hmac_key=hmac_key, trust_root=trust_root, trust_anchor=trust_anchor))
    with showing_progress() as progress:
        context = Context(sandbox, progress, image=request.environment.image)
        signer = load_signer(key, progress)
        with ledger.noting_failures(what=str(file.absolute())):
            written = Output(path=output, thin=thin, no_runtime=no_runtime, overwrite=force)
            imported = import_bundle(bundle, request, written, signer, context)
        record = keep_if_uncertain(imported.packed, signer, progress)
    if not json:
        terminal.note(f"read {origin_of(bundle)}")
    present(imported.packed, json=json, record=record, more={"imported": imported.fields()})
