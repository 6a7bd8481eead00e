"""A collection as a folder of pages: an index with a chart, a list for each bar, and a case file for each member."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verifier.publish.inspection import Inspection
from verifier.publish.reports.catalogue import Catalogue, Line, tally
from verifier.publish.reports.pages import case_file, render
from verifier.publish.reports.text import first_line
from verifier.support.outputs import FolderKind
from verifier.support.progress import SILENT, Progress

_LINES_PER_PAGE = 500
_OWN_MARK = b'<meta name="generator" content="exf show">'
_HEAD_BYTES = 1024


def _own_files(folder: Path) -> Callable[[Path], bool]:
    """Return a test for the pages in the folder that `exf show` wrote."""

    def is_own_page(path: Path) -> bool:
        if path.suffix != ".html" or not (folder / path).is_file():
            return False
        with (folder / path).open("rb") as file:
            return _OWN_MARK in file.read(_HEAD_BYTES)

    return is_own_page


SITE = FolderKind("a report", _own_files, may_replace_current_folder=False)


@dataclass(frozen=True)
class Group:
    """Some of the members. `stem` names their pages, and is made of exf's own words only."""

    stem: str
    label: str
    lines: Sequence[Line]

    def page(self, number: int = 1) -> str:
        """Return the file name of one of the group's pages."""
        return f"{self.stem}.html" if number == 1 else f"{self.stem}-{number}.html"


def write_site(catalogue: Catalogue, folder: Path, *, full: bool = False, progress: Progress = SILENT) -> list[Line]:
    """Write all the pages into a folder, and return the members' lines."""

    def write_case(inspection: Inspection) -> None:
        page = case_file(inspection, full=full, index="../index.html")
        (folder / "cases" / f"{inspection.opened.id}.html").write_bytes(page.encode())

    (folder / "cases").mkdir()
    lines = catalogue.read(progress, write_case)
    verdicts = _groups(lines, "outcome")
    reasons = _groups(lines, "reason")
    common = {
        "title": first_line(catalogue.title),
        "catalogue": catalogue,
        "total": len(lines),
        "strangers": sum(not line.trusted and not line.error for line in lines),
        "faults": sum(bool(line.error) for line in lines),
        "failures": sum(line.verdict == "FAILED" for line in lines),
        "revoked": catalogue.has_revoked_signer(lines),
        "verdicts": verdicts,
        "reasons": reasons,
        "command": catalogue.command(lines),
    }
    for group in (Group("index", "", lines), *verdicts, *reasons):
        _write_list(folder, group, common)
    return lines


def _groups(lines: Sequence[Line], by: str) -> list[Group]:
    """Return a group for each value of the field `by`, the largest first."""
    groups = []
    for count in tally(getattr(line, by) for line in lines):
        members = [line for line in lines if getattr(line, by) == count.label]
        groups.append(Group(f"{by}-{count.label.lower()}", count.label, members))
    return groups


def _write_list(folder: Path, group: Group, common: dict[str, Any]) -> None:
    """Write the pages that list a group. An empty group has one page too."""
    starts = range(0, max(len(group.lines), 1), _LINES_PER_PAGE)
    for number, start in enumerate(starts, 1):
        shown = group.lines[start : start + _LINES_PER_PAGE]
        page = render("index.html", **common, group=group, lines=shown, number=number, pages=len(starts))
        (folder / group.page(number)).write_bytes(page.encode())
