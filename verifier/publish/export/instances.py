"""One exhibit as a SWE-bench instance: the twelve classic fields, the four of harness 5, and exf's own."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from exhibit_format.envelope import in_toto
from exhibit_format.git import paths
from exhibit_format.git.trees import Files, Tree, changed_paths
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.flip import BUGGY, FIXED, FlipClaim
from exhibit_format.reader import Opened
from verifier.collection import Member
from verifier.publish.export.evaluation import eval_script
from verifier.publish.export.licenses import license_of
from verifier.source.git import commit_date
from verifier.source.git_patch import git_patch
from verifier.support.wording import some_of

_BYTES_THAT_GIT_INSPECTS = 8000  # it takes a file with a NUL among them for binary

SKIP_REASONS = {
    "not-a-flip": "it claims something other than a fix",
    "not-verified": "its verdict is not VERIFIED",
    "needs-build": "the fix changes what building makes, such as an extension module, and the harness builds nothing",
    "no-date": "the fixed state has no commit date to compare with --after",
    "too-early": "the fix was not committed after --after",
}

_STAND_IN_COMMIT = (
    "tree {tree}\nauthor exf <exf@invalid> 0 +0000\ncommitter exf <exf@invalid> 0 +0000\n\nThe base state\n"
)
_VERSION_FILE = re.compile(r"(\w*_)?(version|about)(_\w*)?(\.pyi?|\.txt)?", re.IGNORECASE)
_NEVER_COMPILED = re.compile(r"(?!(setup|build|hatch_build)\.py$|CMakeLists\.txt$).*\.(pyi?|md|rst|txt)|[A-Z]+")


def skip_reason(opened: Opened, after: datetime | None = None) -> str | None:
    if not isinstance(opened.predicate.claim, FlipClaim):
        return "not-a-flip"
    if opened.contents.case.judgement.verdict != "VERIFIED":
        return "not-verified"
    builds, changed = opened.contents.builds, opened.contents.case.sides.changed
    if builds and builds_differ(builds[BUGGY].files, builds[FIXED].files, changed):
        return "needs-build"
    if after is None:
        return None
    fixed = fix_date(opened)
    return "no-date" if fixed is None else "too-early" if fixed <= after else None


def instance_of(member: Member, opened: Opened) -> dict[str, str]:
    predicate, contents = opened.predicate, opened.contents
    case, buggy, fixed = opened.flip, contents.states[BUGGY], contents.states[FIXED]
    changed = changed_paths(buggy.files, fixed.files)
    tests = set(filter(case.sides.is_test_file, changed))
    base, date, further = base_commit(opened), fix_date(opened), case.further_tests()[0]
    return {
        "repo": _repository(opened),
        "instance_id": instance_id(member),
        "base_commit": base,
        "patch": git_patch(buggy, fixed, changed - tests, utf8=True).decode(),
        "test_patch": git_patch(buggy, fixed, tests, utf8=True).decode(),
        "problem_statement": case.claim.text,
        "hints_text": "",
        "created_at": in_toto.timestamp(date) if date else predicate.created,
        "version": next((each.version for each in python_environment(opened).projects if each.version), ""),
        "FAIL_TO_PASS": json.dumps(case.claim.tests),
        "PASS_TO_PASS": json.dumps(further),
        "environment_setup_commit": base,
        "image": image_name(opened),
        "eval_script": eval_script(opened, python_environment(opened), [case.claim.tests, further]),
        "log_parser": "parse_log_pytest_v2",
        "eval_type": "pass_and_fail",
        "date_source": "commit" if date else "packed",
        "license": license_of(fixed),
        "exhibit_id": opened.id,
    }


def instance_id(member: Member) -> str:
    """`Collection.find` takes it. The harness names a container after it, and Docker allows no `+` there."""
    return member.id[:12] if "+" in member.label else member.label


def image_name(opened: Opened) -> str:
    """The harness pulls an image that it lacks. No one can register this host, so no stranger can supply one."""
    return f"exf.invalid/swebench:{opened.id}"


def python_environment(opened: Opened) -> PythonEnvironment:
    environment = opened.predicate.environment
    assert isinstance(environment, PythonEnvironment), "no exhibit opens as VERIFIED without one"
    return environment


def base_commit(opened: Opened) -> str:
    """A folder or an sdist gets a commit that depends on its tree alone, which is added to the exhibit's objects."""
    state = opened.predicate.source.states[BUGGY]
    return state.commit or opened.contents.objects.add("commit", _STAND_IN_COMMIT.format(tree=state.tree).encode())


def fix_date(opened: Opened) -> datetime | None:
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
    """The ids stay exact, so one that the harness's parser alters can never be graded as passing."""
    parsed = {test: _as_parsed(test) for test in tests}
    counts = Counter(parsed.values())
    merged = [test for test in tests if counts[parsed[test]] > 1]
    missed = [test for test in tests if parsed[test] != test and counts[parsed[test]] == 1]
    found = {"merge": merged, "miss": missed}
    return [f"the harness's log parser would {verb} {some_of(map(repr, ids))}" for verb, ids in found.items() if ids]


def _as_parsed(test: str) -> str:
    """What `parse_log_pytest_v2` of swebench 5.0 makes of the line `PASSED <test>`."""
    line = re.split(r"[\r\n]", test.replace(">>>>>", ""))[0]
    return " ".join(re.sub(r"[\x01-\x1f]", "", re.sub(r"\[(\d+)m", "", line)).split())


def _repository(opened: Opened) -> str:
    source = opened.predicate.source
    parts = re.split("[/:]", (source.repository or "").rstrip("/").removesuffix(".git"))
    return "/".join(parts[-2:]) if len(parts) > 2 else source.name or ""


def builds_differ(buggy: Files, fixed: Files, changed: Iterable[str]) -> bool:
    """Whether the buggy state's build products may be unfit for the fixed code. `changed` are the fix's paths."""
    differing = changed_paths(_products(buggy), _products(fixed))
    # A compiler's output can differ from build to build, so it counts only if the fix touches a possible input.
    if all(_NEVER_COMPILED.fullmatch(paths.name(path)) for path in changed):
        return any(not path.endswith(".so") for path in differing)
    return bool(differing)


def _products(files: Files) -> Files:
    """Without what differs between any two commits: the version, and the metadata that repeats it."""
    kept = {}
    for path, entry in files.items():
        if metadata := re.fullmatch(r"(.*?[^/-]+)(?:-[^/]*)?\.(?:dist|egg)-info/(.*)", path):
            if metadata[2] == "entry_points.txt" or metadata[2].startswith("scripts/"):
                kept[f"{metadata[1]}.dist-info/{metadata[2]}"] = entry
        elif not _VERSION_FILE.fullmatch(paths.name(path)):
            kept[path] = entry
    return kept
