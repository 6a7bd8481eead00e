"""Exhibits whose valid records have been changed at random, for comparing one judge with another.

No case states its answer. The vocabulary is small, so that ids, paths and failures often meet each other.
"""

import copy
import json
import random
from dataclasses import replace

from conformance.generator.draft import BUGGY, FIXED, Draft
from conformance.generator.edits import to_json
from conformance.generator.git_objects import Node, Store, link
from conformance.generator.missions import AGENT
from conformance.generator.records import MODULE, TEST, failing, passing, run

RULES = ["flip/1", "flip/2", "mission/1", "mission/2"]

OTHER_MODULE = "tests/test_other.py"
NEIGHBOUR = f"{MODULE}::test_sub"
FAR_TEST = f"{OTHER_MODULE}::Case::test_mul"
TESTS = [TEST, f"{TEST}[1]", f"{TEST}[a::b]", f"{TEST}_more", NEIGHBOUR, FAR_TEST, f"{OTHER_MODULE}::test_add"]
SELECTORS = [MODULE, TEST, TEST, f"{TEST}[1]", NEIGHBOUR, OTHER_MODULE, f"{OTHER_MODULE}::Case"]
COLLECTED = [MODULE, MODULE, OTHER_MODULE, "test_calc.py", "calc.py", "tests", "", f"{MODULE}::Case", "conftest.py"]
ODD_PATHS = ["", "tests", "tests/", "/tests/a", "./calc.py", "tests/../a", "tests/\0zz", "a\0zz.py", "caf\0e9.txt"]
PATHS = ["calc.py", "calc.py", "data.txt", "data.txt", "lib/util.py", "new.txt", "fast.so", "tests/data.txt", MODULE]
PATHS += ["lib/a.js"]
EXCEPTIONS = [
    *("builtins.AssertionError", "builtins.KeyError", "builtins.ImportError", "builtins.ModuleNotFoundError"),
    *("builtins.AttributeError", "other.ImportError", "json.decoder.JSONDecodeError", "ImportError", "timeout", ""),
]
EXPECTED = ["AssertionError", "builtins.AssertionError", "json.JSONDecodeError", "a.ImportError", "ImportError"]
MODULE_NAMES = ["calc", "numpy", "lib.util", "util", "add", "tests", "test_calc", "secret", "a.keys", "data", "new", ""]
MESSAGES = ["no secret.bin here", "keys/secret.py", "secret.bin.", "No module named 'calc", "No module named calc"]
PHASES = ["setup", "call", "teardown"]
OUTCOMES = ["passed", "failed", "failed", "skipped", "xfailed", "unfinished"]
PATTERNS = ["calc.py", "*.py", "*.txt", "**", "lib", "tests", "**/data.txt", "data.txt", "new.txt", "caf?.txt", "numpy"]
WAIVERS = ["breaks-tests", "data-only", "dependency-change", "new-name"]

TEST_FILES = {MODULE: FIXED[MODULE], OTHER_MODULE: b"other", "tests/data.txt": b"1"}
PRODUCT = {**BUGGY, "data.txt": b"1", "lib/util.py": b"1", "fast.c": b"1", "setup.cfg": b"1", "caf\udce9.txt": b"1"}
PRODUCT |= {"lib/a.js": b"1"}
WITHHELD = {"secret.bin": Node("100644", "a" * 40), "keys/secret.py": Node("100644", "b" * 40)}


class Dice(random.Random):
    """Draws the parts of records."""

    def chance(self, probability):
        return self.random() < probability

    def some(self, choices, most=2):
        """From one to `most` different ones of the choices."""
        return list(dict.fromkeys(self.choices(choices, k=self.randint(1, most))))

    def path(self):
        return self.choice(ODD_PATHS if self.chance(0.15) else PATHS)

    def failure(self):
        failure = {"exception": self.choice(EXCEPTIONS), "function": self.choice([None, "test_add", "add"])}
        failure["file"] = self.choice([None, MODULE, MODULE, "calc.py", self.path()])
        failure["message"] = self.choice([self.choice(MESSAGES), f"No module named '{self.choice(MODULE_NAMES)}'"])
        if self.chance(0.3):
            failure["bases"] = self.some(EXCEPTIONS)
        return failure

    def phase(self):
        if self.chance(0.15):
            return None
        outcome = self.choice(OUTCOMES)
        has_raised = self.chance(0.8 if outcome == "failed" else 0.15)
        return {"outcome": outcome, "raised": self.failure() if has_raised else None}

    def collection(self):
        raised = self.failure() if self.chance(0.8) else None
        return {"id": self.choice(COLLECTED), "outcome": self.choice(["failed", "failed", "skipped"]), "raised": raised}

    def missing_import(self):
        return {"file": self.choice([MODULE, MODULE, OTHER_MODULE, "conftest.py"]), "name": "calc.add"}

    def missing(self):
        return {"kind": self.choice(["name", "module"]), "name": self.choice(MODULE_NAMES)}

    def contact(self):
        return {"path": self.path(), "how": self.choice(["called", "loaded", "read", "opened", "opened"])}


def _test_fields(dice):
    """Fields to set in the record of one test. Those of the second version mean nothing in the first."""
    failed = {"outcome": "failed", "raised": dice.failure()}
    return dice.choice(
        [
            {dice.choice(PHASES): dice.phase()},
            {dice.choice(PHASES): dice.phase()},
            {"call": failed},
            {"call": {"outcome": "passed"}},
            {"setup": failed, "call": None},
            {"setup": None, "teardown": None},
            {dice.choice(PHASES): failed, "missing": dice.missing()},
            {"missing": dice.missing()},
            {dice.choice(["failed_subtest", "uncaught"]): dice.failure()},
            {"skipped_subtests": dice.randint(1, 2)},
            {dice.choice(["returned_false", "never_awaited"]): True},
        ]
    )


def _run_fields(dice):
    """Fields to set in a run record."""
    status = dice.choice([0, 1, 2, 4, 5, -9])
    lacking = dice.missing_import()
    return dice.choice(
        [
            {"ending": dice.choice(["timeout", "stopped"])},
            {dice.choice(["exit_status", "reported_status"]): status},
            {"exit_status": status, "reported_status": status},
            {"reported_status": None},
            {"collection": [dice.collection() for _ in range(dice.randint(1, 2))]},
            {"collection": [dice.collection()], "tests": []},
            {"missing_imports": [lacking]},
            {"missing_imports": [lacking], "collection": [{"id": lacking["file"], "outcome": "failed"}], "tests": []},
            {dice.choice(["changed", "restored"]): [dice.path()]},
            {dice.choice(["changed", "restored"]): [dice.path()]},
            {"out_of_time": [MODULE], "reported_status": None},
            {"grade": "outcomes"},
        ]
    )


def _change_runs(dice, runs):
    """Make one change, the same in each of these records."""
    kind = dice.choice(["test", "test", "test", "run", "run", "drop", "add"])
    position, test_fields, run_fields = dice.randrange(60), _test_fields(dice), _run_fields(dice)
    added = dice.choice([passing(dice.choice(TESTS)), failing(test=dice.choice(TESTS))])
    for record in runs:
        tests = record["tests"]
        if kind == "run":
            record.update(copy.deepcopy(run_fields))
        elif kind == "add" and all(test["id"] != added["id"] for test in tests):
            tests.append(dict(added))
        elif kind == "drop" and tests:
            del tests[position % len(tests)]
        elif kind == "test" and tests:
            tests[position % len(tests)].update(test_fields)


def _with_statuses(record):
    """The record with the statuses that it calls for, unless a change has set them."""
    status = int(run(*record["tests"])["exit_status"] or bool(record.get("collection")))
    return {"ending": "exited", "exit_status": status, "reported_status": status, "grade": "phases"} | record


def _changed_records(dice, by_side, changes):
    """Change one record, those of one side, or all. Sometimes a side loses its last record."""
    for _ in range(changes):
        of_a_side = dice.choice(list(by_side.values()))
        everywhere = [record for records in by_side.values() for record in records]
        _change_runs(dice, dice.choice([of_a_side, of_a_side, everywhere, dice.sample(of_a_side, 1)]))
    finished = {side: [_with_statuses(record) for record in records] for side, records in by_side.items()}
    for records in finished.values():
        if dice.chance(0.015):
            records.pop()
    return finished


def _records(dice, sides, named, reruns):
    """Runs, rounds of neighbours and traces. The changes mostly go to only one of the three, so that it is reached."""
    focus = dice.choice(["runs", "runs", "runs", "neighbours", "neighbours", "traces"])

    def tests_on(side, ids):
        return [failing(test=test) if side == sides[0] and test in named else passing(test) for test in ids]

    runs = {side: [{"tests": tests_on(side, named)} for _ in range(reruns)] for side in sides}
    everyone = list(dict.fromkeys([*named, NEIGHBOUR, *dice.some(TESTS)]))
    rounds = {side: [{"tests": tests_on(side, everyone)} for _ in range(2)] for side in sides}
    runs = _changed_records(dice, runs, dice.randint(1, 3) if focus == "runs" else dice.chance(0.1))
    rounds = _changed_records(dice, rounds, dice.randint(1, 5) if focus == "neighbours" else 0)
    traces = {}
    for side in sides:
        trace = {"called": {"calc.py": ["add"]}, "contacts": [{"path": "calc.py", "how": "called"}]}
        if focus == "traces":
            trace = {"called": {dice.path(): dice.choice([[], ["add"]])}, "loaded": [dice.path()]}
            trace["contacts"] = [dice.contact() for _ in range(dice.randint(0, 2))]
        if focus != "traces" or dice.chance(0.9):
            traces[side] = trace
    return {"runs": runs, "neighbours": rounds, "traces": traces}


def _changed_product(dice):
    """The product after a fix, or after an agent's work."""
    product = dict(PRODUCT)
    if dice.chance(0.9):
        product["calc.py"] = FIXED["calc.py"]
    for path in [*PRODUCT, "new.txt", "new.py"]:
        if dice.chance(0.4 if path == "data.txt" else 0.1):
            product[path] = dice.choice([b"2", b"2", b"2", link("calc.py")])
        elif dice.chance(0.03):
            product.pop(path, None)
    return product


def _end_early(dice, claim, runs):
    """Let the last test of each buggy run hang or crash, mostly in the way that the claim expects."""
    ending = "timeout" if claim["expect"] == "timeout" else "exited"
    fields = {"ending": ending if dice.chance(0.9) else "stopped", "exit_status": -9, "reported_status": None}
    setup = {"outcome": "passed"} if dice.chance(0.7) else None
    for record in runs["buggy"]:
        record.update(fields)
        for test in record["tests"][-1:]:
            test.update(setup=setup, call={"outcome": "unfinished"}, teardown=None)


def _flip(dice, rules):
    named = [TEST] if dice.chance(0.6) else dice.some(TESTS)
    claim = {"rules": rules, "tests": named, "reruns": dice.randint(1, 2)}
    predicate, builds = {}, {}
    sides = {"buggy": PRODUCT | TEST_FILES, "fixed": _changed_product(dice) | TEST_FILES}
    old_tests = dice.choice([{}, TEST_FILES, TEST_FILES | {"tests/data.txt": b"0"}])
    states = {"buggy": PRODUCT | old_tests, "fixed": sides["fixed"]}
    if dice.chance(0.15):
        states = sides = {"buggy": sides["buggy"]}
    elif rules == "flip/2" and dice.chance(0.3):
        claim["waivers"] = sorted(dice.some(WAIVERS))
        if "dependency-change" in claim["waivers"]:
            predicate = {"environment.kind": "cpython-per-side", "environment.buggy_wheels": []}
    if rules == "flip/2" and dice.chance(0.3):
        states = {name: files | WITHHELD for name, files in states.items()}
        predicate |= {"source.withheld": sorted(WITHHELD), "requires": ["withheld-files"]}
    if dice.chance(0.3):
        builds = {name: {"fast.so": dice.choice([b"1", b"2"])} for name in states}
    if dice.chance(0.1):
        claim["expect"] = dice.choice(["timeout", "crash"])
    elif len(sides) == 1 and dice.chance(0.5):
        claim["expect"] = "AssertionError"
    elif dice.chance(0.2):
        claim["expect"] = dice.choice(EXPECTED)
    return Draft(states=states, sides=sides, builds=builds, claim=claim, predicate=predicate)


def _checks(dice):
    """A plain check, and perhaps another of any kind."""
    others = [
        {"kind": "tests", "tests": dice.some(SELECTORS)},
        {"kind": "tests", "tests": dice.some(SELECTORS), "function": "checks.py:check"},
        {"kind": "file", "path": dice.choice(PATHS), "contains": dice.choice([None, "", "1", "2"])},
    ]
    checks = [{"kind": "tests", "tests": dice.some(SELECTORS)}, *dice.sample(others, dice.chance(0.4))]
    dice.shuffle(checks)
    return checks


def _tests_for(dice, checks):
    """Tests that are enough for every selector of the checks."""
    tests = []
    for check in checks:
        for selector in check.get("tests", []):
            selected = [test for test in TESTS if f"{test}[".startswith((f"{selector}::", f"{selector}["))]
            tests += dice.some(selected)
    return list(dict.fromkeys(tests))


def _set_data_aside(dice, draft):
    """Claim that only the tests open data.txt. The runs then see its old version, and the traces the agent's."""
    written = draft.sides["after"]
    for trace in draft.traces.values():
        trace["contacts"].append({"path": "data.txt", "how": "opened"})
    if dice.chance(0.1):
        return draft

    def trace_the_written_side(files):
        for path in files.keys() & {"traces/after.json"}:
            files[path] = to_json(json.loads(files[path]) | {"tree": Store().tree(written)})
        return files

    sides = draft.sides | {"after": written | {"data.txt": PRODUCT["data.txt"]}}
    claim = draft.claim | {"set_aside": ["data.txt"]}
    return replace(draft, sides=sides, claim=claim, evidence=trace_the_written_side)


def _mission(dice, rules):
    claim = {"kind": "mission", "rules": rules, "text": "Make add add.", "agent": AGENT, "checks": _checks(dice)}
    claim |= {"reruns": dice.randint(1, 2), "tests": dice.some(TESTS) if dice.chance(0.1) else []}
    if dice.chance(0.15):
        claim["allow"] = ["calc.py", *dice.some(PATTERNS, 6)]
    if dice.chance(0.04):
        claim["hindrance"] = dice.choice(["", "no wheels"])
    states = sides = {"before": PRODUCT | TEST_FILES, "after": _changed_product(dice) | TEST_FILES}
    if dice.chance(0.2):
        states = {"before": PRODUCT, "after": sides["after"], "mission": sides["before"]}
    return Draft(states=states, sides=sides, claim=claim)


def random_records(dice, draft):
    """The `runs`, `neighbours` and `traces` of a trial of the draft's claim, by side, as a Draft takes them."""
    claim = draft.claim
    named = _tests_for(dice, claim["checks"]) if "checks" in claim else claim["tests"]
    records = _records(dice, list(draft.sides), named, claim["reruns"])
    if claim.get("expect") in ("timeout", "crash"):
        _end_early(dice, claim, records["runs"])
    return records


def random_draft(dice, rules):
    """An exhibit whose claim states VERIFIED, whatever its records give."""
    draft = _flip(dice, rules) if rules.startswith("flip") else _mission(dice, rules)
    draft = replace(draft, **random_records(dice, draft))
    if rules.endswith("/2"):
        draft = replace(draft, predicate=draft.predicate | {"run.kind": "pytest/2"})
        if "environment.kind" not in draft.predicate and dice.chance(0.3):
            draft = replace(draft, predicate=draft.predicate | {"run.kind": "jest"}, ecosystem="node")
    if rules == "mission/2" and dice.chance(0.3 if draft.sides["after"].get("data.txt") != b"1" else 0.02):
        return _set_data_aside(dice, draft)
    return draft
