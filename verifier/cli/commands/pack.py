"""`exf pack`: make an exhibit from a fix and its test."""

import dataclasses
import os
from typing import Annotated

from typer import Option

from verifier.cli.options import Force, Json, Key, NoRuntime, OutputFile, SandboxOption, Strict, Thin
from verifier.cli.pack_options import AllPackOptions
from verifier.cli.packed import keep_if_uncertain, present
from verifier.cli.progress import showing_progress
from verifier.keys.signing import load_signer
from verifier.pack.request import DEFAULT_MINIMIZE_SECONDS, TESTS_PANEL, PackRequest
from verifier.sandbox.context import Context


def command(
    *,
    pack_options: AllPackOptions,
    minimize: Annotated[
        bool, Option("--minimize", help="Shrink a test module that the fix adds.", rich_help_panel=TESTS_PANEL)
    ] = False,
    strict: Strict = False,
    key: Key = None,
    sandbox: SandboxOption = "auto",
    thin: Thin = False,
    no_runtime: NoRuntime = False,
    output: OutputFile = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Pack a fix and its test into an exhibit. Right after committing a fix, no option is needed."""
    from verifier.collection import ledger
    from verifier.pack.packing import Output, pack
    from verifier.support.allocator import release_freed_memory

    release_freed_memory()
    request = pack_options.request()
    if minimize and not request.minimize_seconds:
        request = dataclasses.replace(request, minimize_seconds=DEFAULT_MINIMIZE_SECONDS)
    with showing_progress() as progress:
        context = Context(sandbox, progress, image=request.environment.image)
        signer = load_signer(key, progress)
        with ledger.noting_failures(what=_name_in_ledger(request)):
            written = Output(path=output, thin=thin, no_runtime=no_runtime, overwrite=force, strict=strict)
            packed = pack(request, written, signer, context)
        record = keep_if_uncertain(packed, signer, progress)
    present(packed, json=json, record=record)


def _name_in_ledger(request: PackRequest) -> str:
    """Return how the ledger names a pack that fails: by its repository, and its fixed state if one was given."""
    repo = request.repo or os.curdir
    if os.path.exists(repo):
        repo = os.path.abspath(repo)
    return f"{repo} {request.fixed}" if request.fixed else repo
