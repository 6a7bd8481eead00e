"""The driver that has surefire run tests on a side that is built already, and reports what its XML says."""

import os
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest import junit_xml, surefire_names
    from verifier.ecosystems.junit.guest.builds import MAVEN_ADVICE, report_unbuilt, restore_build
    from verifier.ecosystems.junit.guest.maven import Maven
    from verifier.ecosystems.junit.guest.results import Results
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from . import junit_xml, surefire_names
    from .builds import MAVEN_ADVICE, report_unbuilt, restore_build
    from .driver import Driver, failure
    from .maven import Maven
    from .results import Results

_MAX_LINE_BYTES = 1 << 16
_TESTS_FAILED = "MojoFailureException"
_FORK_CRASHED = "SurefireBooterForkException"
_COULD_NOT_RESOLVE = frozenset({"ArtifactNotFoundException", "ArtifactResolutionException"})


def main(driver: Driver) -> None:
    faults = restore_build(driver)
    maven = Maven(driver)
    results = Results(driver)
    for module, files in driver.request["files_by_module"].items():
        classes = {file: maven.class_of(file) for file in report_unbuilt(driver, faults, files)}
        if classes:
            _run_module(driver, maven, module, classes, results)
    results.send()
    driver.end()


def surefire_command(driver: Driver, maven: Maven, module: str, tests: str, reports: Path) -> list[str]:
    """Return the command that runs those tests of a built module which pass surefire's filter `tests`."""
    folder = os.path.normpath(os.path.join(driver.work, module))
    return maven.command("test", [module], {"exf.tests": tests, "exf.module": folder, "exf.reports": str(reports)})


def _run_module(driver: Driver, maven: Maven, module: str, classes: Mapping[str, str], results: Results) -> None:
    """Add the results of one module's tests. If Maven's ending does not fit them, exit with no end marker."""
    selectors = [selector for selector in driver.request["select"] if selector.partition("::")[0] in classes]
    folder = maven.folder / "reports" / module / "new"  # outside the tree, so it holds no report of another run
    command = surefire_command(driver, maven, module, surefire_names.surefire_filter(selectors, classes), folder)
    driver.send("starting")  # the time limit begins again
    status = _run_without_advice(command)
    ending = maven.ending()
    reports = _read_reports(driver, folder)
    if ending and not reports and not _COULD_NOT_RESOLVE.isdisjoint(ending.exceptions):
        for file in classes:
            driver.not_loaded(file, failure("Maven needs a jar that the exhibit lacks", exception="build error"))
        return
    for report in reports:
        for case in report.cases:
            _add(case, classes, results)
    has_ended_well = ending and _FORK_CRASHED not in ending.exceptions
    only_tests_failed = status == 0 or (ending and _TESTS_FAILED in ending.exceptions)
    if not (has_ended_well and only_tests_failed and junit_xml.status_agrees(status, reports)):
        print("exf: Maven's exit status is not explained by surefire's reports", file=sys.stderr)
        results.send()
        driver.exit(status)


def _run_without_advice(command: list[str]) -> int:
    """Run Maven and return its status. Its closing advice is left out of the log, so that the failures come last."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in iter(partial(process.stdout.readline, _MAX_LINE_BYTES), b""):
            if not MAVEN_ADVICE.match(line):
                sys.stdout.buffer.write(line)
                sys.stdout.flush()
    return process.returncode


def _read_reports(driver: Driver, folder: Path) -> list[junit_xml.Report]:
    reports = []
    for path in sorted(folder.glob("*/TEST-*.xml")):
        try:
            with path.open("rb") as file:
                reports.append(junit_xml.read_report(file))
        except junit_xml.BadReport as error:
            print(f"exf: {path.name} cannot be read: {error}", file=sys.stderr)
            driver.exit(1)
    return reports


def _add(case: junit_xml.Case, classes: Mapping[str, str], results: Results) -> None:
    file = surefire_names.file_of_case(case, classes)
    if file and not surefire_names.is_whole_class(case):
        results.add(surefire_names.id_of(case, file), case)
    elif case.outcome == "failed":
        results.add_failure_of_file(file or "", case)
