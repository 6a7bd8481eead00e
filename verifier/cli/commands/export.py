"""`exf export`: write a collection as a dataset, Harbor tasks, an image's build context or a bag."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from verifier.cli.options import CollectionFolder, Force, Json, SandboxOption, moment, spread_groups
from verifier.cli.progress import showing_progress
from verifier.cli.publishing import CitationOptions, print_result
from verifier.cli.trust_options import TrustOptions
from verifier.collection import open_collection
from verifier.sandbox.context import Context
from verifier.support.wording import counted, size_text, some_of

app = typer.Typer(help="Verify a collection and write it as a dataset or an archival bag.")

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to make.", show_default=False)]
After = Annotated[str | None, Option(metavar="DATE", help="Only fixes committed after this day or time.")]


@app.command("swebench")
@spread_groups
def swebench_command(
    *,
    folder: CollectionFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A name that ends in .jsonl or .parquet.")],
    after: After = None,
    trust: TrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the verified fixes as a SWE-bench dataset."""
    from verifier.publish.export.instances import SKIP_REASONS
    from verifier.publish.export.swebench import export_swebench

    cut_off = None if after is None else moment(after, "--after", end_of_day=True)
    collection = open_collection(folder, trust.policy(), trust.now())
    with showing_progress() as progress:
        dataset = export_swebench(collection, output, after=cut_off, overwrite=force, progress=progress)
    fields = {"file": output, "card": dataset.card, "index_id": collection.index_id, "count": dataset.count}
    skipped = _skipped_rows(dataset.skipped, SKIP_REASONS)
    rows = [("card", dataset.card), *skipped, ("images", "make each with `exf export image`")]
    message = f"wrote {counted(dataset.count, 'instance')} to {output}"
    print_result(message, fields | {"skipped": dataset.skipped}, rows, dataset.warnings, json=json)


@app.command("image")
@spread_groups
def image_command(
    *,
    folder: CollectionFolder,
    instance: Annotated[str, Argument(metavar="INSTANCE", help="An instance_id or exhibit_id.", show_default=False)],
    output: OutputFolder,
    trust: TrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the Docker build context of one SWE-bench instance. It holds nothing of the fix."""
    from verifier.publish.export.image import export_image

    collection = open_collection(folder, trust.policy(), trust.now())
    member = collection.find(instance)
    image = export_image(collection, member, output, overwrite=force)
    rows = [("next", shlex.join(["docker", "build", "-t", image, str(output)]))]
    print_result(f"wrote {output}", {"folder": output, "id": member.id, "image": image}, rows, [], json=json)


@app.command("harbor")
@spread_groups
def harbor_command(
    *,
    folder: CollectionFolder,
    output: OutputFolder,
    after: After = None,
    instructions: Annotated[
        Path | None, Option(metavar="DIR", help="A folder in which NAME.md describes the problem of the task NAME.")
    ] = None,
    commit_messages: Annotated[
        bool, Option("--commit-messages", help="Show solvers a claim even if it comes from the fix's commit message.")
    ] = False,
    allow_network: Annotated[
        bool, Option("--allow-network", help="Give the tasks a network, on which a solver may find the fix.")
    ] = False,
    sandbox: SandboxOption = "auto",
    trust: TrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write the verified fixes as Harbor tasks, whose solvers see nothing of the fix."""
    from verifier.publish.export.harbor.instruction import read_instructions
    from verifier.publish.export.harbor.tasks import SKIP_REASONS, TaskOptions, export_harbor

    options = TaskOptions(
        after=None if after is None else moment(after, "--after", end_of_day=True),
        instructions=read_instructions(instructions) if instructions else {},
        commit_messages=commit_messages,
        allow_network=allow_network,
    )
    collection = open_collection(folder, trust.policy(), trust.now())
    with showing_progress() as progress:
        tasks = export_harbor(collection, output, options, Context(sandbox, progress), overwrite=force)
    fields = {
        "folder": output,
        "index_id": collection.index_id,
        "count": len(tasks.names),
        "tasks": tasks.names,
        "skipped": tasks.skipped,
    }
    rows = _skipped_rows(tasks.skipped, SKIP_REASONS)
    rows.append(("next", shlex.join(["harbor", "run", "--path", str(output), "--agent", "oracle"])))
    print_result(f"wrote {counted(len(tasks.names), 'task')} to {output}", fields, rows, tasks.warnings, json=json)


@app.command("bag")
@spread_groups
def bag_command(
    *,
    folder: CollectionFolder,
    output: OutputFolder,
    citation: CitationOptions,
    doi: Annotated[
        str | None, Option("--doi", metavar="DOI", help="One that you have reserved.", rich_help_panel="Citation")
    ] = None,
    replay_page: Annotated[
        bool, Option("--replay-page", help="Include the page that replays in a browser, as `exf page` writes it.")
    ] = False,
    trust: TrustOptions,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a BagIt bag with citation metadata and a guide for reviewers."""
    from verifier.publish.export.bag import export_bag

    cited = citation.citation(doi)
    collection = open_collection(folder, trust.policy(), trust.now())
    with showing_progress() as progress:
        bag = export_bag(collection, output, cited, with_replay_page=replay_page, overwrite=force, progress=progress)
    message = f"wrote {counted(bag.count, 'exhibit')} to {output} ({size_text(bag.size)})"
    fields = {"folder": output, "index_id": collection.index_id, "count": bag.count, "size": bag.size}
    print_result(
        message, fields, [("index", collection.index_id), ("guide", output / "README.md")], bag.warnings, json=json
    )


def _skipped_rows(skipped: dict[str, list[str]], reasons: dict[str, str]) -> list[tuple[str, str]]:
    """Return a row of the result for each reason for which members were left out."""
    return [
        ("skipped", f"{len(names):,} {reason} ({some_of(names)}): {reasons[reason]}")
        for reason, names in skipped.items()
    ]
