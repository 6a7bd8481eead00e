"""Exhibit A's Case: the few fields that say what to run, under names that say which side is which."""

import json
import posixpath
import re
import shlex
import unicodedata
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, field

from exhibit_format.envelope import strict_json
from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.model.test_ids import is_whole_file

T = TypeVar("T")

_MAX_PATH_LENGTH = 1024
_MAX_PATH_PARTS = 64
_HARMLESS_FLAGS = {"-x", "-q", "--tb=short", "--disable-warnings"}
_OLD_VERDICTS = {"PROVEN": "VERIFIED", "REPRODUCED": "PARTIAL", "INSUFFICIENT_EVIDENCE": "UNCERTAIN"}

# Anything else could be taken for a path, an option or a branch that has moved since.
CommitName = Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{4,64}\Z")]


class CaseTest(Struct, frozen=True):
    """A test file: its path and its text."""

    path: str
    code: str


class Evidence(Struct, frozen=True):
    """A Case's logs and counts. They are only compared with the rest of an archive, and never bear on a verdict."""

    fail_log: str | None = None
    pass_log: str | None = None
    control_log: str | None = None
    bisect_log: str | None = None
    fail_signature: str | None = None
    reruns: int | None = None


class Case(Struct, frozen=True, kw_only=True):
    """A claim of Exhibit A's. In the names of its commits `base` is buggy; in an archive's folders it is fixed."""

    id: Annotated[str, Meta(pattern=r"\A[\w.-]{1,64}\Z")]
    buggy_commit: CommitName | None = field(name="base_commit", default=None)
    fixed_commit: CommitName | None = field(name="target_commit", default=None)
    target_state: str | None = None
    created_at: str | None = None
    claim_text: str | None = None
    test_file: CaseTest | None = None
    original_test_file: CaseTest | None = None
    run_command: str | None = None
    evidence: Evidence = Evidence()
    existing_suite_log: str | None = None
    verdict: str | None = None

    @property
    def test(self) -> CaseTest:
        """The Case's test. Raises `UsageError` if it has none."""
        if not self.test_file:
            hint = "Exhibit A keeps no test when it finds no proof; write one, and use exf pack"
            raise UsageError("missing-test", f"the Case {self.id} has no test to run", hint)
        return self.test_file

    @property
    def was_minimized(self) -> bool:
        """Whether Exhibit A cut the test down from another."""
        return self.original_test_file not in (None, self.test_file)

    @property
    def exception(self) -> str | None:
        """The name of the exception with which the test is said to fail, if the Case gives one."""
        found = re.match(r"([A-Za-z_]\w*(?:\.\w+)*)(?::|\Z)", self.evidence.fail_signature or "")
        return found[1] if found else None


def read_case(data: bytes) -> Case:
    """Return the Case in some JSON, if it has one Python test file and a command that only runs that."""
    case = decode(data, Case, "bad-case", "the Case")
    check_path(case.test.path)
    if not case.test.path.endswith(".py") or not is_whole_file(case.test.path):
        raise Rejected("bad-case", f"the Case's test {case.test.path!r} is not a Python file")
    if case.run_command is not None:
        pytest_argv(case.run_command, case.test.path)
    return case


def verdict_name(spelling: str | None) -> str | None:
    """Return today's name for a verdict, which older Cases spell differently."""
    return _OLD_VERDICTS.get(spelling or "", spelling)


def pytest_argv(command: str, test_path: str) -> list[str]:
    """Return the words of a command that runs pytest on the one test file, or raise `Rejected`.

    The command is never run. One that does more than run the test makes a claim that exf would not be checking.
    """
    try:
        argv = shlex.split(command)
    except ValueError:
        argv = []
    program = posixpath.basename(argv[0]) if argv else ""
    if re.fullmatch(r"python[\d.]*(\.exe)?", program) and argv[1:3] == ["-m", "pytest"]:
        arguments = argv[3:]
    elif program in ("pytest", "py.test", "pytest.exe"):
        arguments = argv[1:]
    else:
        arguments = []
    uses_the_shell = re.search(r"[;&|<>`$]", command)
    targets = [argument for argument in arguments if argument not in _HARMLESS_FLAGS]
    if uses_the_shell or targets != [test_path]:
        raise Rejected("bad-command", f"the Case's command is not pytest on its one test file: {command[:200]!r}")
    return argv


def check_path(path: str) -> None:
    """Reject a path that Exhibit A's rules or exf's do not allow."""
    if (
        len(path) > _MAX_PATH_LENGTH
        or path.count("/") >= _MAX_PATH_PARTS
        or re.search(r"[\\\x00-\x1f\x7f]", path)
        or not unicodedata.is_normalized("NFC", path)
    ):
        raise Rejected("unsafe-path", f"{path[:200]!r} is not a plain relative path")
    paths.check(path)


def canonical(value: object) -> bytes:
    """Return the value as Exhibit A spells JSON for signing."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def decode(data: bytes, model: type[T], reason: str, what: str) -> T:
    """Parse Exhibit A's JSON into a model. Unlike an exhibit's JSON, it may hold fractions."""
    try:
        value = json.loads(data.decode(), object_pairs_hook=_without_duplicates)
        canonical(value)  # refuses the lone surrogates that a \u escape can spell
    except (ValueError, RecursionError) as error:
        raise Rejected(reason, f"{what} is not JSON: {error}") from None
    return strict_json.convert(value, model, reason, what)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has the same key twice")
    return members
