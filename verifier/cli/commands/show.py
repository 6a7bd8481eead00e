"""`exf show`: read an exhibit or a collection without running it."""

from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from exhibit_format.errors import ExhibitError, UsageError
from verifier.cli import terminal
from verifier.cli.options import Force, Json
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import TrustOptions
from verifier.support import outputs
from verifier.support.errors import outcome_fields


def _option(*names: str, text: str, **settings: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Reports", **settings)


@dataclass(frozen=True)
class ReportOptions:
    """The options that say what form the report takes, and where it goes."""

    html: Annotated[bool, _option("--html", text="A case file, or for a collection a folder of pages.")] = False
    markdown: Annotated[bool, _option("--markdown", text="A short text for a bug report.")] = False
    csv: Annotated[bool, _option("--csv", text="A table with a row for each exhibit.")] = False
    output: Annotated[Path | None, _option("--output", "-o", text="Write the report here.", metavar="PATH")] = None
    public: Annotated[bool, _option("--public", text="Leave out source, logs and failure messages.")] = False
    full: Annotated[bool, Option("--full", help="Show far more of the diff and the log.")] = False
    force: Force = False
    json: Json = False

    @property
    def form(self) -> str | None:
        """The form that was asked for, or None for the terminal. Raises UsageError if the options conflict."""
        asked = [name for name in ("html", "markdown", "csv", "json") if getattr(self, name)]
        if len(asked) > 1:
            raise UsageError("bad-option", f"--{asked[0]} and --{asked[1]} are different forms; choose one")
        if self.output and not asked:
            raise UsageError("bad-option", "-o needs a form", "add --html, --markdown, --csv or --json")
        return next(iter(asked), None)


def command(
    *,
    file: Annotated[
        Path, Argument(metavar="FILE|FOLDER", help="An exhibit or a collection.", readable=False, show_default=False)
    ],
    report: ReportOptions,
    trust: TrustOptions,
) -> None:
    """Read an exhibit or a collection, or make a page of it. Nothing is run."""
    makes_folder = report.form == "html" and file.is_dir()
    if report.output and not makes_folder:
        outputs.check_file(report.output, overwrite=report.force, source=file)
    if file.is_dir():
        _show_collection(file, report, trust)
    else:
        _show_exhibit(file, report, trust)


def _show_exhibit(file: Path, report: ReportOptions, trust: TrustOptions) -> None:
    from verifier.cli.reading import show_inspection
    from verifier.cli.summary import inspection_fields
    from verifier.publish.inspection import inspect_exhibit
    from verifier.publish.reports import catalogue, markdown, tables

    inspection = inspect_exhibit(file, trust.policy(), trust.now())
    if report.public:
        inspection = inspection.for_the_public()
    if report.html:
        from verifier.publish.reports.pages import case_file

        _deliver(case_file(inspection, full=report.full), report)
    elif report.markdown:
        _deliver(markdown.markdown_summary(inspection), report)
    elif report.csv:
        _deliver(tables.csv_table([catalogue.line_of(inspection)]), report)
    elif report.json:
        withheld = {"file": file.name, "diff": None, "test_diff": None} if report.public else {}
        _deliver(dumps(inspection_fields(inspection) | withheld, default=str) + "\n", report)
    else:
        show_inspection(inspection, full=report.full)


def _show_collection(folder: Path, report: ReportOptions, trust: TrustOptions) -> None:
    from verifier.cli.reading import show_catalogue
    from verifier.publish.reports import tables
    from verifier.publish.reports.catalogue import fault_among, inspect_collection

    catalogue = inspect_collection(folder, trust.policy(), trust.now(), public=report.public)
    with showing_progress() as progress:
        if not report.html:
            lines = catalogue.read(progress)
        elif report.output:
            from verifier.publish.reports.site import SITE, write_site

            outputs.check_folder(report.output, SITE, overwrite=report.force, source=folder)
            with outputs.writing_folder(report.output, SITE, overwrite=report.force) as draft:
                lines = write_site(catalogue, draft, full=report.full, progress=progress)
            progress.note(f"wrote {report.output / 'index.html'}")
        else:
            raise UsageError("bad-option", "a collection makes a folder of pages", "name one with -o DIR")
    fault = fault_among(lines)
    if report.markdown:
        _deliver(tables.catalogue_markdown(catalogue, lines), report)
    elif report.csv:
        _deliver(tables.csv_table(lines), report)
    elif report.json:
        outcome = outcome_fields(fault, "on the authors' record, not replayed")
        _deliver(dumps(outcome | tables.catalogue_fields(catalogue, lines)) + "\n", report, fault)
    elif not report.html:
        show_catalogue(catalogue, lines, full=report.full)
    if fault:
        terminal.fail(fault)


def _deliver(text: str, report: ReportOptions, fault: ExhibitError | None = None) -> None:
    """Print the report or write it to -o. `fault` is what is wrong with a member that the report lists."""
    from verifier.cli.reading import print_document

    if report.output:
        with outputs.writing_file(report.output, overwrite=report.force) as file:
            file.write(text.encode())
        terminal.note(f"wrote {report.output}")
        if report.json:
            terminal.print_json(outcome_fields(fault, f"wrote {report.output}") | {"output": report.output})
    else:
        print_document(text)
