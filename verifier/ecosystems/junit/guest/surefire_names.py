"""Translate between test ids, such as `FILE::Outer.Inner::method[1]`, and surefire's names and filters."""

import re
from collections.abc import Iterable, Mapping

from .junit_xml import Case, name_in_id

_IDENTIFIER = r"[\w$]+"
# Surefire's versions write a method's parameter types as (int), as {int} or not at all.
_METHOD = re.compile(rf"({_IDENTIFIER})(?:\([\w$., \[\]]*\)|\{{[\w$., \[\]]*\}})?(?: ?(\[.*\]))?", re.DOTALL)
_METHOD_AND_MORE = re.compile(rf"({_IDENTIFIER})([(\[].*)", re.DOTALL)
# The names that surefire gives to a failure of a whole class.
_NOT_A_TEST = ("", "initializationError", "executionError", "classMethod")


def surefire_filter(selectors: Iterable[str], classes: Mapping[str, str]) -> str:
    """Return surefire's `test` parameter for these selectors. `classes` has the full name of each file's class."""
    patterns = []
    for selector in selectors:
        file, _, within_file = selector.partition("::")
        names = within_file.partition("[")[0].split("::")
        *package, own_class = classes[file].split(".")
        class_name = names[0].replace(".", "$")
        if class_name.partition("$")[0] != own_class or not re.fullmatch(_IDENTIFIER, class_name):
            class_name = own_class  # the file's class may be a suite of others
        pattern = "/".join([*package, f"{class_name}.java"])
        if len(names) > 1 and re.fullmatch(_IDENTIFIER, names[1]):
            pattern += f"#{names[1]}+{names[1]}[*+{names[1]}(*"
        patterns.append(pattern)
    return ",".join(dict.fromkeys(patterns))


def file_of_case(case: Case, classes: Mapping[str, str]) -> str | None:
    """Return the test file that holds a test's class, or else the suite that ran it."""
    for name in (case.classname, case.suite):
        for file, own_class in classes.items():
            if name == own_class or name.startswith(f"{own_class}$"):
                return file
    return None


def is_whole_class(case: Case) -> bool:
    """Return whether a `testcase` stands for a class, as when its `@BeforeAll` fails, and not for a test."""
    return case.name in (*_NOT_A_TEST, case.classname)


def id_of(case: Case, file: str) -> str:
    """Return the id of a test of this file."""
    class_name = case.classname.rpartition(".")[2].replace("$", ".")
    plain = _METHOD.fullmatch(case.name)
    with_more = _METHOD_AND_MORE.fullmatch(case.name)
    if plain:
        name = plain[1] + (plain[2] or "")
    elif with_more:
        name = f"{with_more[1]}[{with_more[2]}]"
    else:
        name = case.name
    return f"{file}::{name_in_id(class_name).replace('[', '(')}::{name_in_id(name)}"
