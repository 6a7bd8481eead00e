"""The records that `flip/2` and `mission/2` judge, which serve every runner (spec §20.2).

They add to the first version's. A runner that cannot tell a failure's class leaves `Failure.exception` empty.
"""

from typing import Literal

from msgspec import Struct

from exhibit_format.model.records import Failure, RunRecord, TestRecord, Trace

# `phases` means that exf's own probe watched each phase. `outcomes` means that only the runner's report was read.
RecordGrade = Literal["phases", "outcomes"]


class Missing(Struct, frozen=True, kw_only=True):
    """What a failure shows to be absent.

    A `name` is one that test code asked of the product: by an import, as a module's attribute or as a patch target.
    A `module` is any other that could not be found, which the environment may simply lack.
    """

    kind: Literal["name", "module"]
    name: str


class TestRecord2(TestRecord, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What one test did. With the grade `outcomes` it has only the phase `call`.

    `missing` is about the test's first failure. `uncaught` is an exception that it left in a thread or a finalizer.
    """

    missing: Missing | None = None
    uncaught: Failure | None = None
    returned_false: bool = False
    never_awaited: bool = False


class MissingImport(Struct, frozen=True, kw_only=True):
    """A name of the product that a test file imports and this side lacks. The file was loaded without it."""

    file: str
    name: str


class RunRecord2(RunRecord, frozen=True, kw_only=True):
    """What one run did. `out_of_time` has the selectors that a run of neighbours had no time left for."""

    grade: RecordGrade
    tests: tuple[TestRecord2, ...] = ()
    missing_imports: tuple[MissingImport, ...] = ()
    out_of_time: tuple[str, ...] = ()


class Contact(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One way in which the tests met something that differs in meaning between the sides.

    `called`: the function `name` ran. `loaded`: the module's top level ran. `read`: product code or a child process
    read or ran the file. `opened`: only test code opened the file, and it is not code.
    """

    path: str
    how: Literal["called", "loaded", "read", "opened"]
    name: str = ""


class SourceLine(Struct, frozen=True, kw_only=True):
    """A line of a file of the side."""

    file: str
    line: int


class Trace2(Trace, frozen=True, kw_only=True):
    """What a traced run reached. No judge reads `assertions_not_passed`, which never ran to their end."""

    contacts: tuple[Contact, ...] = ()
    assertions_not_passed: tuple[SourceLine, ...] = ()
