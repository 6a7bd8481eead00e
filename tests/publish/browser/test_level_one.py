"""The JavaScript verifier at level 1, under Node. test_level_two.py gives it every conformance vector."""

import hashlib
import json
import os
import random
import zlib
from pathlib import Path

import msgspec
import pytest

from conformance import run
from conformance.suite import load_vectors
from exhibit_format.rules.kinds import RUN_KINDS
from tests.publish.browser.node import FOLDER, NODE, for_each, needs_node
from tests.publish.browser.rewrite import AUTHOR, EXAMPLE, WITNESS

pytestmark = needs_node

CLOCK = "2025-06-01T12:00:00Z"
POLICY = json.dumps({"any_signer": False, "min_witnesses": 0, "independent": False, "vouch": False})


@pytest.mark.slow
def test_faults_of_level_two_pass_level_one(tmp_path):
    vectors = [vector for vector in load_vectors() if vector.level == 2]
    answers = for_each("adapter.mjs", "module.answer", [vector.unpack(1, tmp_path) for vector in vectors])
    stopped = {vector.name: answer for vector, answer in zip(vectors, answers, strict=True) if answer["reason"]}
    assert stopped == {}


@pytest.mark.slow
def test_the_runner_gets_each_status_from_the_command(tmp_path):
    by_status = {vector.expect["status"]: vector for vector in load_vectors(timestamps=False) if vector.level == 1}
    command = [NODE, str(FOLDER / "adapter.mjs")]
    faults = {status: run.try_vector(vector, 1, command, tmp_path, 120) for status, vector in by_status.items()}
    assert faults == {"ok": None, "usage": None, "rejected": None, "untrusted": None, "cannot-run": None}


def test_a_wrong_call_says_nothing_of_the_exhibit(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "junk").write_text("junk\n")
    example, empty, junk, absent = map(str, [EXAMPLE, tmp_path / "empty", tmp_path / "junk", tmp_path / "absent"])
    calls = [
        ("bad-arguments", []),
        ("bad-arguments", ["3", example, empty, empty, CLOCK, POLICY]),
        ("bad-arguments", ["1", example, empty, empty, CLOCK, "{}"]),
        ("unreadable-file", ["1", absent, empty, empty, CLOCK, POLICY]),
        ("bad-trust-file", ["1", example, junk, empty, CLOCK, POLICY]),
        ("bad-revocation-list", ["1", example, empty, junk, CLOCK, POLICY]),
    ]
    answers = for_each("adapter.mjs", "module.answer", [arguments for _, arguments in calls])
    assert [(answer["status"], answer["reason"]) for answer in answers] == [("usage", code) for code, _ in calls]


def test_hashes_agree_with_python_across_block_and_slice_boundaries():
    messages = [random.Random(length).randbytes(length) for length in [*range(260), 5000]]
    function = """(digits) => {
        const [bytes, cut] = [hex(digits), Math.floor(digits.length / 6)];
        const [first, rest] = [bytes.subarray(0, cut), bytes.subarray(cut)];
        const digests = [new module.Sha256().update(first).update(rest).finish(), module.sha512(bytes)];
        return [...digests.map((each) => Buffer.from(each).toString("hex")), module.crc32(rest, module.crc32(first))];
    }"""
    wanted = [
        [hashlib.sha256(each).hexdigest(), hashlib.sha512(each).hexdigest(), zlib.crc32(each)] for each in messages
    ]
    assert for_each("core/hashes.mjs", function, [each.hex() for each in messages]) == wanted


BOTH = ["author", "witness"]
TRUST_LINES = {
    f"ada {AUTHOR.key}": BOTH,
    f'\ufeff# note\r\n\r\t"Build farm" NameSpaces="git,exf-w?tness" {AUTHOR.key} it\'s "mine \r\n': ["witness"],
    f'ada namespaces="exf-*,!exf-witness" {AUTHOR.key}': ["author"],
    f'ada namespaces="exf.author,(" {AUTHOR.key}': [],
    f'ada valid-after="20240229Z",valid-before="202403011200UTC" {AUTHOR.key}': BOTH,
    f'\u00a0ada\u00a0valid-after="20240101z" {AUTHOR.key}\f': BOTH,
    f'"" {AUTHOR.key}': [],
    f"ada cert-authority {AUTHOR.key}": [],
    f"!ada,!bob {AUTHOR.key}": [],
    "ada ssh-rsa AAAAB3NzaC1yc2E=": [],
    'ada namespaces="git",valid-after="soon" ssh-ed25519 AAAA': [],
    AUTHOR.key: None,
    f'ada namespaces="exf-author, exf-witness" {AUTHOR.key}': None,
    f'ada namespaces="EXF-author" {AUTHOR.key}': None,
    f"ada {AUTHOR.key[:-1]}": None,
    f"ada namespaces=exf-author {AUTHOR.key}": None,
    f'ada namespaces="a",namespaces="b" {AUTHOR.key}': None,
    f"ada no-touch-required {AUTHOR.key}": None,
    f'ada valid-after="20240101" {AUTHOR.key}': None,
    f'ada valid-after="20230229Z" {AUTHOR.key}': None,
    f'ada valid-after="20240101Z",valid-before="20240101Z" {AUTHOR.key}': None,
}


def test_it_knows_each_kind_of_run_with_the_fields_that_python_reads():
    required = {"timeout_seconds": 1, "modules": ["a"], "command": ["a"], "reports": ["a"], "file": "a"}
    describe = """(required) => Object.fromEntries(Array.from(module.RUN_KINDS, ([name, kind]) => {
        const fields = Object.keys(kind.read(new Map(Object.entries(required)), { name }));
        return [name, [kind.ecosystem ?? "python", kind.recordVersion, fields.sort()]];
    }))"""
    in_python = {}
    for name, kind in RUN_KINDS.items():
        fields = sorted(field.name for field in msgspec.structs.fields(kind.settings_type))
        in_python[name] = [kind.ecosystem, kind.record_version, fields]
    assert for_each("core/tables.mjs", describe, [required]) == [in_python]


def parse_all(expression, texts):
    function = f"""(text) => {{
        try {{ return {expression}; }}
        catch (error) {{ if (error instanceof module.UnreadableLine) return null; throw error; }}
    }}"""
    return dict(zip(texts, for_each("core/trust_files.mjs", function, list(texts)), strict=True))


def test_trust_files_give_roles_or_are_refused():
    assert parse_all("module.parseTrustFile(text).map((grant) => grant.role)", TRUST_LINES) == TRUST_LINES


def test_revocation_lists_give_fingerprints_or_are_refused():
    lists = {
        f"{AUTHOR.key} lost\nssh-rsa AAAAB3Nz\n{WITNESS.fingerprint} left": [AUTHOR.fingerprint, WITNESS.fingerprint],
        AUTHOR.fingerprint[:-1]: None,
        f"ada {AUTHOR.key}": None,
        "SSHKRL\n\0": None,
    }
    assert parse_all("module.parseRevocationList(text)", lists) == lists


def outside_vectors(name):
    if not os.environ.get("EXF_TEST_VECTORS"):
        pytest.skip("EXF_TEST_VECTORS does not name a folder of outside vectors")
    return (Path(os.environ["EXF_TEST_VECTORS"]) / name).read_text()


def signatures_hold(triples):
    return for_each("core/ed25519.mjs", "(triple) => module.signatureHolds(...triple.map(hex))", triples)


@pytest.mark.slow
def test_ed25519_accepts_the_reference_signatures_and_no_other_message():
    lines = [line.split(":") for line in outside_vectors("rfc8032/sign-first64.input").splitlines()]
    triples = [[key, message + extra, signed[:128]] for _, key, message, signed, _ in lines for extra in ("", "00")]
    assert signatures_hold(triples) == [True, False] * 64


def test_ed25519_refuses_every_edge_case_of_speccheck():
    cases = json.loads(outside_vectors("ed25519-speccheck/cases.json"))
    assert signatures_hold([[case["pub_key"], case["message"], case["signature"]] for case in cases]) == [False] * 12


@pytest.mark.slow
def test_ed25519_accepts_only_the_unflagged_vectors_of_cctv():
    cases = json.loads(outside_vectors("cctv-ed25519/ed25519vectors.json"))
    held = signatures_hold([[case["key"], case["msg"].encode().hex(), case["sig"]] for case in cases])
    assert held == [not case["flags"] for case in cases]
    assert any(held)
