"""One exhibit as a SWE-bench instance: the twelve classic fields, the four of harness 5, and exf's own."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import groupby

from exhibit_format.envelope import in_toto
from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.model.flip2 import Flip2Claim, waivers_of
from exhibit_format.model.layers import layers_of, services_of
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.judge import neighbours_of
from exhibit_format.trust.policy import trusted_time
from verifier.collection import Member
from verifier.ecosystems.capabilities import ImageExport
from verifier.ecosystems.registry import capabilities_for
from verifier.publish.export.dating import date_fields
from verifier.publish.export.licenses import license_of
from verifier.source.git import commit_date
from verifier.source.git_patch import git_patch
from verifier.support.wording import some_of

_BYTES_THAT_GIT_INSPECTS = 8000  # it takes a file with a NUL among them for binary

SKIP_REASONS = {
    "not-a-flip": "it claims something other than a fix",
    "not-verified": "its verdict is neither VERIFIED nor QUALIFIED",
    "dependency-change": "its fix changes a dependency, and the harness installs nothing",
    "other-language": "exf exports instances only for Python",
    "needs-service": "its tests need a service or a layer, and the harness starts and mounts none",
    "other-runner": "an instance can only run pytest, so it would have to be packed with --runner pytest",
    "needs-build": "the fix changes what building makes, such as an extension module, and the harness builds nothing",
    "no-date": "the fixed state has no commit date to compare with --after",
    "too-early": "the fix was committed, or has a trusted timestamp, no later than --after",
}

_STAND_IN_COMMIT = (
    "tree {tree}\nauthor exf <exf@invalid> 0 +0000\ncommitter exf <exf@invalid> 0 +0000\n\nThe base state\n"
)


def skip_reason(opened: Opened, after: datetime | None = None) -> str | None:
    """Return the key in `SKIP_REASONS` that says why an exhibit is no instance, or None if it is one."""
    return reason_against_claim(opened) or _reason_against_image(opened) or reason_against_date(opened, after)


def nothing_to_export(skipped: Mapping[str, Sequence[str]], reasons: Mapping[str, str]) -> UsageError:
    """Return the error for an export that skipped every member. `reasons` explains the keys of `skipped`."""
    why = "; ".join(f"{len(names):,} {reason} ({reasons[reason]})" for reason, names in skipped.items())
    return UsageError("nothing-to-export", f"every member was skipped: {why}", details={"skipped": skipped})


def reason_against_claim(opened: Opened) -> str | None:
    """Return why an exhibit is no proven fix with one set of dependencies, or None if it is one."""
    if not isinstance(opened.predicate.claim, FlipClaim):
        return "not-a-flip"
    if opened.predicate.is_review:  # its patch would undo a whole branch, and its claim says so
        return "not-a-flip"
    if opened.flip.judgement.verdict not in ("VERIFIED", "QUALIFIED"):
        return "not-verified"
    if "dependency-change" in waivers_of(opened.predicate.claim):
        return "dependency-change"
    return None


def _reason_against_image(opened: Opened) -> str | None:
    if isinstance(opened.predicate.environment, LayersEnvironment):
        return "other-language"
    if services_of(opened.predicate.environment) or layers_of(opened.predicate.environment):
        return "needs-service"
    if not image_export(opened).has_runner():
        return "other-runner"
    if image_export(opened).needs_build():
        return "needs-build"
    return None


def reason_against_date(opened: Opened, after: datetime | None) -> str | None:
    """Return why a fix is not known to be later than `after`, or None if it is."""
    if after is None:
        return None
    date = fix_date(opened)
    if date is None:
        return "no-date"
    # A commit's date is its author's word, and a trusted token can show that the fix existed before it.
    earliest = min(date, trusted_time(opened.trust.timestamps) or date)
    return "too-early" if earliest <= after else None


def instance_of(member: Member, opened: Opened) -> dict[str, str]:
    """Return the dataset's row for an exhibit that has no reason to be skipped."""
    case = opened.flip
    export = image_export(opened)
    buggy = opened.contents.states[BUGGY]
    fixed = opened.contents.states[FIXED]
    changed = changed_paths(buggy.files, fixed.files)
    tests = set(filter(case.sides.is_test_file, changed))
    base = base_commit(opened)
    date = fix_date(opened)
    further = _pass_to_pass(case)
    dates = date_fields(opened)
    return {
        "repo": _repository(opened),
        "instance_id": instance_id(member),
        "base_commit": base,
        "patch": git_patch(buggy, fixed, changed - tests, utf8=True).decode(),
        "test_patch": git_patch(buggy, fixed, tests, utf8=True).decode(),
        "problem_statement": case.claim.text,
        "hints_text": "",
        "created_at": in_toto.timestamp(date) if date else opened.predicate.created,
        "version": export.project_version(),
        "FAIL_TO_PASS": json.dumps(case.claim.tests),
        "PASS_TO_PASS": json.dumps(further),
        "environment_setup_commit": base,
        "image": image_name(opened),
        "eval_script": export.eval_script([case.claim.tests, *_runs_of(further, case)]),
        "log_parser": "parse_log_pytest_v2",
        "eval_type": "pass_and_fail",
        "date_source": "commit" if date else "packed",
        "license": license_of(fixed),
        "exhibit_id": opened.id,
        "waivers": json.dumps(waivers_of(case.claim)),
        "trusted_time": dates["trusted_time"] or "",
        "timestamps": json.dumps(dates["timestamps"]),
    }


def _runs_of(further: Sequence[str], case: FlipCase) -> list[Sequence[str]]:
    """Return the tests of each run, as they were packed. Under `flip/2` each module of neighbours runs apart."""
    if not isinstance(case.claim, Flip2Claim):
        return [further]
    return [list(tests) for _, tests in groupby(further, key=file_of)]


def _pass_to_pass(case: FlipCase) -> list[str]:
    """Return the other tests that pass with the fix, and that no record shows to fare worse on either side."""
    if not isinstance(case.claim, Flip2Claim):
        return case.further_tests()[0]
    neighbours = neighbours_of(case.claim, case.records.neighbours)
    left_out = set(case.claim.tests)
    for each_round in (*neighbours.fixed, *neighbours.buggy):
        left_out |= {test.id for test in each_round.run.tests} - each_round.passed
    return [test.id for test in neighbours.fixed[0].run.tests if test.id not in left_out]


def instance_id(member: Member) -> str:
    """Return a name for a member that `Collection.find` takes.

    The harness names a container after it, and Docker allows no `+` there.
    """
    return member.id[:12] if "+" in member.label else member.label


def image_name(opened: Opened) -> str:
    """Return the name that the dataset gives to an instance's image.

    The harness pulls an image that it lacks. No one can register this host, so no stranger can supply one.
    """
    return f"exf.invalid/swebench:{opened.id}"


def image_export(opened: Opened) -> ImageExport:
    """Return the parts of the export that the exhibit's ecosystem supplies. Raise CannotRun if it has none."""
    return capabilities_for(opened.predicate.environment).image_export(opened)


def base_commit(opened: Opened) -> str:
    """Return the commit of the buggy state.

    A folder or an sdist gets a commit that depends on its tree alone, which is added to the exhibit's objects.
    """
    state = opened.predicate.source.states[BUGGY]
    return state.commit or opened.contents.objects.add("commit", _STAND_IN_COMMIT.format(tree=state.tree).encode())


def fix_date(opened: Opened) -> datetime | None:
    """Return when the fix was committed, if it is a commit with a real date."""
    commit = opened.predicate.source.states[FIXED].commit
    date = commit_date(opened.contents.objects.commits[commit]) if commit else None
    return date if date and date.timestamp() else None  # a made-up commit has the time 0


def is_utf8(tree: Tree, path: str) -> bool:
    """Return whether the harness could decode the file's lines, as it does those that `git diff` prints."""
    if not tree.is_file(path):
        return True
    try:
        for _ in codecs.iterdecode(tree.objects.chunks(tree.files[path].oid), "utf-8"):
            pass
    except UnicodeDecodeError:
        return False
    return True


def encoding_warnings(opened: Opened) -> list[str]:
    """Return a warning if the fix turns UTF-8 text into another encoding, which the harness fails on.

    The image marks the base state's other encodings as binary. Marking these files too would show a solver the fix.
    """
    buggy, fixed = opened.contents.states[BUGGY], opened.contents.states[FIXED]
    recoded = []
    for path in sorted(changed_paths(buggy.files, fixed.files)):
        if not buggy.is_file(path) or not is_utf8(buggy, path) or is_utf8(fixed, path):
            continue
        binary_to_git = any(b"\0" in tree.read(path)[:_BYTES_THAT_GIT_INSPECTS] for tree in (buggy, fixed))
        if not binary_to_git:
            recoded.append(path)
    if not recoded:
        return []
    return [f"the harness cannot grade it, since the fix makes {some_of(map(repr, recoded))} invalid as UTF-8"]


def parser_warnings(tests: Sequence[str]) -> list[str]:
    """Return warnings about the ids that the harness's log parser alters, which can never be graded as passing."""
    parsed = {test: _as_parsed(test) for test in tests}
    counts = Counter(parsed.values())
    merged = [test for test in tests if counts[parsed[test]] > 1]
    missed = [test for test in tests if parsed[test] != test and counts[parsed[test]] == 1]
    found = {"merge": merged, "miss": missed}
    return [f"the harness's log parser would {verb} {some_of(map(repr, ids))}" for verb, ids in found.items() if ids]


def _as_parsed(test: str) -> str:
    """Return the id that `parse_log_pytest_v2` of swebench 5.0 reads from the line `PASSED <test>`."""
    line = re.split(r"[\r\n]", test.replace(">>>>>", ""))[0]
    return " ".join(re.sub(r"[\x01-\x1f]", "", re.sub(r"\[(\d+)m", "", line)).split())


def _repository(opened: Opened) -> str:
    """Return `owner/name` from the repository's address, or else the project's name."""
    source = opened.predicate.source
    parts = re.split("[/:]", (source.repository or "").rstrip("/").removesuffix(".git"))
    return "/".join(parts[-2:]) if len(parts) > 2 else source.name or ""
