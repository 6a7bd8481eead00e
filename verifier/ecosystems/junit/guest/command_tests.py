"""The driver that runs the author's command on a side that is built already, and reports what its XML says."""

import glob
import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest import ctest, junit_xml
    from verifier.ecosystems.junit.guest.builds import report_unbuilt, restore_build
    from verifier.ecosystems.junit.guest.results import Results
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from . import ctest, junit_xml
    from .builds import report_unbuilt, restore_build
    from .driver import Driver, failure
    from .results import Results


def main(driver: Driver) -> None:
    file = driver.request["file"]
    is_asked_for = any(selector.partition("::")[0] == file for selector in driver.request["select"])
    if not is_asked_for:
        driver.end()
    fresh_reports = _FreshReports(driver)  # before the build's files are there, which are not the tree's own
    if not report_unbuilt(driver, restore_build(driver), [file]):
        driver.end()

    command = [*driver.request["test_command"], *driver.request["args"]]
    guarded = ctest.CTest(driver, command) if ctest.is_ctest(command) else None
    fresh_reports.note_present_files()
    driver.send("starting")  # the time limit begins again
    status = guarded.run() if guarded else driver.run(command, stdin=subprocess.DEVNULL).returncode
    reports = _read_reports(driver, fresh_reports.written(), status)
    cases = [case for report in reports for case in report.cases]
    agrees = junit_xml.status_agrees(status, reports)
    if guarded:
        agrees = agrees or (status > 0 and any(map(ctest.could_not_start, cases)))
        guarded.doubt_passes(cases)
    else:
        for case in filter(ctest.looks_like_ctest, cases):
            if case.worsen("skipped"):
                case.message = ctest.NOT_STARTED_BY_EXF

    results = Results(driver)
    for case in cases:
        if case.name:
            results.add(_id_of(case, file), case)
        elif case.outcome == "failed":
            results.add_failure_of_file(file, case)
    results.send()
    if not agrees:
        print(f"exf: the command's exit status, {status}, is not explained by its reports", file=sys.stderr)
        driver.exit(status)
    driver.end()


class _FreshReports:
    """Tells the reports that a command wrote from those that were committed, or left by the build."""

    def __init__(self, driver: Driver) -> None:
        self._work = driver.work
        self._patterns = driver.request["reports"]
        committed = [*self._matching(self._patterns), *self._matching(["**/*.xml"])]
        self._earlier = set(map(_digest, committed))

    def note_present_files(self) -> None:
        self._earlier.update(map(_digest, self._matching(self._patterns)))

    def written(self) -> list[Path]:
        """Return the files whose bytes are new since `note_present_files`. A copy of an earlier file is not new."""
        return [path for path in self._matching(self._patterns) if _digest(path) not in self._earlier]

    def _matching(self, patterns: Sequence[str]) -> list[Path]:
        found = set()
        for pattern in patterns:
            found.update(glob.glob(pattern, root_dir=self._work, recursive=True, include_hidden=True))
        return [Path(self._work, path) for path in sorted(found) if os.path.isfile(os.path.join(self._work, path))]


def _digest(path: Path) -> bytes:
    # A traced run counts a file as reached once its access time has changed.
    with open(os.open(path, os.O_RDONLY | os.O_NOATIME), "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _read_reports(driver: Driver, paths: Sequence[Path], status: int) -> list[junit_xml.Report]:
    """Return what the reports say. If there is none, or one cannot be read, say so and end the run."""
    reports = []
    problem = f"the command ended with the status {status}, and wrote no {' or '.join(driver.request['reports'])}"
    for path in paths:
        try:
            with path.open("rb") as file:
                reports.append(junit_xml.read_report(file))
        except junit_xml.BadReport as error:
            problem = f"{driver.in_tree(str(path))} is not a report: {error}"
            break
    if not paths or len(reports) < len(paths):
        driver.not_loaded(driver.request["file"], failure(problem, exception="no report"))
        driver.end()
    return reports


def _id_of(case: junit_xml.Case, file: str) -> str:
    """Return `FILE::class::name`, without the class if the report gives none, or the name again."""
    if case.classname in ("", case.name):
        return f"{file}::{junit_xml.name_in_id(case.name)}"
    return f"{file}::{junit_xml.name_in_id(case.classname).replace('[', '(')}::{junit_xml.name_in_id(case.name)}"
