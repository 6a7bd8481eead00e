"""No change to a file goes unnoticed, and signing it again does not make a false statement true."""

import copy
import json
import os

import pytest

from exhibit_format import CannotRun, ExhibitError, Rejected
from exhibit_format.envelope import dsse
from exhibit_format.model.environment import NoEnvironment
from tests.helpers.exhibits import (
    cosign,
    failing,
    key,
    members_of,
    passing,
    payload_of,
    resign,
    run_of,
    small_exhibit,
    write_members,
)
from tests.helpers.format import opened, refused


def is_rejected(path):
    try:
        opened(path)
    except Rejected:
        return True
    return False


@pytest.mark.slow
def test_changing_any_byte_is_rejected(exhibit):
    cosign(exhibit, key("witness"))
    data, unnoticed = exhibit.read_bytes(), []
    with exhibit.open("r+b", buffering=0) as file:
        for offset, byte in enumerate(data):
            os.pwrite(file.fileno(), bytes([byte ^ 1 << offset % 8]), offset)
            if not is_rejected(exhibit):
                unnoticed.append(offset)
            os.pwrite(file.fileno(), bytes([byte]), offset)
    assert unnoticed == []
    assert opened(exhibit).verdict == "VERIFIED"


@pytest.mark.slow
def test_every_cut_is_rejected(exhibit):
    cosign(exhibit, key("witness"))
    for size in reversed(range(exhibit.stat().st_size)):
        os.truncate(exhibit, size)
        assert is_rejected(exhibit), size


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        pytest.param(lambda data: data + b"\0", "bad-container", id="a byte after"),
        pytest.param(lambda data: b"\0" + data, "not-an-exhibit", id="a byte before"),
        pytest.param(lambda data: data + data, "bad-container", id="two joined"),
    ],
)
def test_added_bytes_are_rejected(exhibit, change, reason):
    exhibit.write_bytes(change(exhibit.read_bytes()))
    with refused(reason):
        opened(exhibit)


def test_a_changed_blob_is_rejected_even_with_a_right_crc(exhibit):
    envelope, blobs, _ = members_of(exhibit)
    for digest, data in blobs.items():
        write_members(exhibit, envelope, blobs | {digest: data[:-1] + bytes([data[-1] ^ 1])}, {})
        with refused("digest-mismatch"):
            opened(exhibit)


def test_a_changed_statement_is_rejected_even_with_a_right_crc(exhibit, author):
    envelope, blobs, _ = members_of(exhibit)
    other = json.loads(dsse.seal(payload_of(envelope).replace(b"subtracts", b"divides"), author))
    write_members(exhibit, json.dumps(json.loads(envelope) | {"payload": other["payload"]}).encode(), blobs, {})
    with refused("bad-signature"):
        opened(exhibit)


def test_another_key_cannot_adopt_a_statement(exhibit):
    resign(exhibit, key("stranger"), lambda statement: None)
    with refused("signer-mismatch"):
        opened(exhibit)


def claim_verified(statement):
    statement["predicate"]["claim"] |= {"verdict": "VERIFIED", "reason": None, "reach": "called"}


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"runs": {"buggy": [run_of(passing())]}}, id="passes on buggy"),
        pytest.param({"runs": {"fixed": [run_of(failing())]}}, id="fails on fixed"),
        pytest.param({"runs": {"fixed": []}}, id="fixed never ran"),
        pytest.param({"evidence": {}, "verdict": "UNCERTAIN", "reason": "not-run", "reach": None}, id="no records"),
        pytest.param({"fixed": None, "expect": "AssertionError"}, id="no fixed state"),
        pytest.param({"tests": ()}, id="no test"),
    ],
)
def test_a_verdict_that_the_records_do_not_give_is_rejected(tmp_path, author, changes):
    small_exhibit(path := tmp_path / "a.exf", author, **changes)
    assert opened(path).verdict != "VERIFIED"
    resign(path, author, claim_verified)
    with refused("verdict-mismatch"):
        opened(path)


@pytest.mark.parametrize(
    "change",
    [{"reruns": 5}, {"tests": ["tests/test_calc.py::other"]}, {"expect": "KeyError"}, {"reach": "loaded"}],
    ids=str,
)
def test_a_claim_that_says_more_than_the_records_is_rejected(exhibit, author, change):
    resign(exhibit, author, lambda statement: statement["predicate"]["claim"].update(change))
    with refused("verdict-mismatch"):
        opened(exhibit)


def restate(edit):
    """Change the states, and the subjects with them, so that only the objects can object."""

    def apply(statement):
        states = statement["predicate"]["source"]["states"]
        edit(states)
        for subject in statement["subject"]:
            state = states[subject["name"]]
            subject["digest"] = {"gitCommit": state["commit"], "gitTree": state["tree"]}

    return apply


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        pytest.param(lambda s: s["fixed"].update(commit="a" * 40), "commit-mismatch", id="a famous commit"),
        pytest.param(
            lambda s: s["fixed"].update(commit=s["buggy"]["commit"]), "commit-mismatch", id="the other commit"
        ),
        pytest.param(lambda s: s["fixed"].update(commit=s["fixed"]["tree"]), "commit-mismatch", id="a tree as commit"),
        pytest.param(lambda s: s.update(buggy=s["fixed"], fixed=s["buggy"]), "record-mismatch", id="states swapped"),
    ],
)
def test_states_that_the_objects_do_not_give_are_rejected(exhibit, author, edit, reason):
    resign(exhibit, author, restate(edit))
    with refused(reason):
        opened(exhibit)


@pytest.mark.parametrize(
    ("edit", "kind", "reason"),
    [
        pytest.param(lambda p: p.update(requires=["later"]), CannotRun, "unsupported-feature", id="feature"),
        pytest.param(lambda p: p.update(claim={"kind": "later"}), CannotRun, "unsupported-kind", id="claim"),
        pytest.param(lambda p: p["claim"].update(rules="flip/99"), CannotRun, "unsupported-kind", id="rules"),
        pytest.param(lambda p: p["blobs"][0].update(format="oci"), CannotRun, "unsupported-kind", id="blob format"),
        pytest.param(lambda p: p.update(created="2025-02-30T00:00:00Z"), Rejected, "bad-statement", id="no such day"),
        pytest.param(lambda p: p["environment"]["runtime"].update(python=""), Rejected, "unsafe-path", id="no python"),
    ],
)
def test_what_is_newer_is_told_from_what_is_wrong(exhibit, author, edit, kind, reason):
    resign(exhibit, author, lambda statement: edit(statement["predicate"]))
    with refused(reason, kind):
        opened(exhibit)


def test_unknown_fields_are_ignored(exhibit, author):
    def extend(statement):
        predicate = statement["predicate"]
        for holder in (statement, *statement["subject"], predicate, *predicate["blobs"], predicate["claim"]):
            holder["later"] = {"field": [1]}

    resign(exhibit, author, extend)
    assert opened(exhibit).verdict == "VERIFIED"


def test_tests_cannot_have_run_without_an_environment(tmp_path, author):
    with refused("bad-statement"):
        small_exhibit(tmp_path / "a.exf", author, environment=NoEnvironment(), blobs=())
    assert list(tmp_path.iterdir()) == []


def slots(node):
    for name in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, name
        if isinstance(node[name], dict | list):
            yield from slots(node[name])


@pytest.mark.slow
def test_no_signed_value_gives_a_traceback(exhibit, author):
    envelope, blobs, _ = members_of(exhibit)
    statement, reasons = json.loads(payload_of(envelope)), set()
    values = [None, -1, 1, 2**53 - 1, "", "../\0", "a" * 40, min(blobs), [], ["\0ff"], [{}], {}, {"buggy": ""}]
    for holder, name in list(slots(statement)):
        original = holder[name]
        for value in values:
            holder[name] = copy.deepcopy(value)
            write_members(exhibit, dsse.seal(json.dumps(statement).encode(), author), blobs, {})
            try:
                opened(exhibit)
            except ExhibitError as error:
                reasons.add(error.reason)
        holder[name] = original
    assert {"bad-statement", "unsafe-path", "bad-pack", "missing-object", "verdict-mismatch"} <= reasons
