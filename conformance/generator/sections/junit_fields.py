"""§27.1, as far as level 1 reads it: the fields of the run kinds `maven` and `junit`."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.junit import command_case, maven_case

LEVEL = 1


def cases() -> Iterator[Case]:
    yield maven_case("maven", "JU1", "ok", run={"modules": ["", "core"], "skipped_plugins": ["jacoco-maven-plugin"]})
    yield maven_case("no-modules", "JU1", "bad-statement", run={"modules": []})
    yield maven_case("two-plugins-in-one-name", "JU1", "bad-statement", run={"skipped_plugins": ["a,b"]})
    yield command_case("command", "JU1", "ok", run={"reports": ["*.xml"] * 16})
    faults: dict[str, dict[str, Any]] = {
        "empty-command": {"command": []},
        "no-reports": {"reports": []},
        "too-many-reports": {"reports": ["*.xml"] * 17},
    }
    for name, fields in faults.items():
        yield command_case(name, "JU1", "bad-statement", run=fields)
