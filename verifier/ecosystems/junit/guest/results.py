"""Gather the results of a run's reports by test id, and send those that are wanted."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest import junit_xml
    from verifier.ecosystems.junit.guest.java_failures import JavaSources, phase_of
    from verifier.ecosystems.layered.guest.driver import Driver, failure
else:
    from . import junit_xml
    from .driver import Driver, failure
    from .java_failures import JavaSources, phase_of


class Results:
    """The result of each test. An id that occurs more than once has its worst result, since it may be a retry."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._sources = JavaSources(driver.request["java_files"], driver.request["test_files"])
        self._cases: dict[str, junit_xml.Case] = {}

    def add(self, test: str, case: junit_xml.Case) -> None:
        earlier = self._cases.get(test)
        if not earlier or junit_xml.is_worse(case.outcome, earlier.outcome):
            self._cases[test] = case

    def add_failure_of_file(self, file: str, case: junit_xml.Case) -> None:
        """Report a failure that belongs to no one test, such as that of a hook around a whole class."""
        self._driver.not_loaded(file, failure(**self._sources.describe(case)))

    def send(self) -> None:
        """Send the wanted tests' results."""
        driver = self._driver
        # A run of some tests cannot tell which others there are, and must not seem to have covered its files.
        if not any("::" in selector for selector in driver.request["select"]):
            driver.send("collected", ids=list(self._cases))
        for test, case in self._cases.items():
            if not driver.is_wanted(test):
                continue
            if case.outcome == "failed":
                driver.has_failures = True
                raised = failure(**self._sources.describe(case))
                driver.send("phase", id=test, phase=phase_of(case), outcome="failed", raised=raised)
            else:
                driver.finished(test, case.outcome, note=case.message or case.detail.strip().partition("\n")[0])
