import zipfile

import pytest

from exhibit_format.errors import ExhibitError
from tests.helpers.exhibit_a import CASE, HMAC_KEY, KEYS, SOURCES, archive, line, trust_files, write_zip
from verifier.importers.exhibit_a.bundle import read_bundle
from verifier.importers.exhibit_a.signatures import Credentials


@pytest.fixture
def read(tmp_path):
    def read(content, hmac_key=None, **keys):
        path = tmp_path / "input"
        write_zip(path, content) if isinstance(content, dict) else path.write_bytes(content)
        if hmac_key:
            keys["hmac_key"] = tmp_path / "hmac"
            keys["hmac_key"].write_bytes(hmac_key)
        return read_bundle(path, Credentials(**keys))

    return read


def refusal(read, *args, **keys):
    with pytest.raises(ExhibitError) as caught:
        read(*args, **keys)
    return caught.value.reason


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_each_version_is_read_and_says_whether_its_signature_was_checked(read, tmp_path, version):
    keys = trust_files(tmp_path) if version == 4 else {"hmac_key": HMAC_KEY}
    bundle = read(archive(version), **keys)
    assert (bundle.format, bundle.signature) == (f"eef/v{version}", "verified")
    assert bundle.sources["buggy"]["shop.py"].decode() == SOURCES["target"]["shop.py"]
    assert read(archive(version)).signature == "not-checked"


def test_an_old_spelling_and_a_minimised_test_are_read(read):
    case = CASE | {"verdict": "PROVEN", "original_test_file": {"path": "test_case.py", "code": "longer"}}
    bundle = read(archive(1, case=case, predicate={"verdict": "VERIFIED"}))
    assert bundle.case.was_minimized
    assert bundle.case.test.code == CASE["test_file"]["code"]


FAULTS = {
    "file changed": (archive() | {"sources/base/shop.py": b""}, "digest-mismatch"),
    "manifest changed": (
        archive() | {"manifest.json": archive(altered={"sources/base/x": b""})["manifest.json"]},
        "digest-mismatch",
    ),
    "file added": (archive() | {"sources/base/conftest.py": b""}, "extra-member"),
    "file dropped": ({name: data for name, data in archive().items() if "base/shop" not in name}, "missing-member"),
    "stray file": (archive(altered={"refactor.json": b"{}"}), "extra-member"),
    "no log": (archive(altered={"logs/bisect_log.txt": None}), "missing-member"),
    "other log": (archive(altered={"logs/fail_log.txt": b"?"}), "inconsistent"),
    "other test": (archive(altered={"sources/base/test_case.py": b"pass"}), "inconsistent"),
    "other verdict": (archive(predicate={"verdict": "PARTIAL"}), "inconsistent"),
    "other command": (archive(case=CASE | {"run_command": "pytest test_case.py"}), "inconsistent"),
    "other Dockerfile": (archive(altered={"Dockerfile": b"FROM x\n"}), "inconsistent"),
    "other receipts": (archive(3, altered={"connector_receipts.json": b"{}"}), "inconsistent"),
    "no environment": (archive(4, altered={"environment.json": None}), "missing-member"),
    "climbing path": (archive(altered={"sources/base/../x": b""}), "unsafe-path"),
    "backslash": (archive(altered={"sources/base/a\\b": b""}), "unsafe-path"),
    "git folder": (archive(altered={"sources/base/.git/config": b""}), "unsafe-path"),
    "case twins": (archive(altered={"sources/base/SHOP.py": b""}), "path-collision"),
    "file and folder": (archive(altered={"sources/base/shop.py/x": b""}), "path-collision"),
    "later version": (archive(5), "unsupported-version"),
    "cut short": (b"PK\x03\x04", "bad-container"),
    "not JSON": (b"\xff", "bad-case"),
    "key twice": (b'{"id": "a", "id": "b"}', "bad-case"),
    "no test": (line(CASE | {"test_file": None}), "missing-test"),
    "test outside": (line(CASE | {"test_file": {"path": "/t.py", "code": ""}}), "unsafe-path"),
    "path for a commit": (line(CASE | {"base_commit": "../elsewhere"}), "bad-case"),
    "path for an id": (line(CASE | {"id": "../elsewhere"}), "bad-case"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_without_a_key(read, name):
    content, reason = FAULTS[name]
    assert refusal(read, content) == reason


def test_a_compressed_archive_is_refused(read, tmp_path):
    assert refusal(read, write_zip(tmp_path / "z", archive(), zipfile.ZIP_DEFLATED).read_bytes()) == "bad-container"


@pytest.mark.parametrize(
    "command", ["pytest test_case.py; true", "pytest -p x test_case.py", "pytest -q", "sh test_case.py", "pytest '", ""]
)
def test_a_command_has_to_be_pytest_on_the_one_file(read, command):
    assert refusal(read, line(CASE | {"run_command": command})) == "bad-command"


def test_a_key_that_is_given_is_never_passed_over(read, tmp_path):
    assert refusal(read, archive(), HMAC_KEY.strip() + b" ") == "bad-signature"
    assert refusal(read, archive(), b"short") == "bad-key"
    assert refusal(read, archive(4), HMAC_KEY) == "wrong-scheme"
    assert refusal(read, archive(), **trust_files(tmp_path)) == "wrong-scheme"
    assert refusal(read, line(CASE), HMAC_KEY) == "unsigned"


@pytest.mark.parametrize(
    ("made", "trust", "reason"),
    [
        ({"signers": KEYS[2:]}, {}, "too-few-signers"),
        ({"signers": [KEYS[0], KEYS[0]]}, {"threshold": 2}, "too-few-signers"),
        ({}, {"status": "revoked"}, "too-few-signers"),
        ({"predicate": {"publisher": {"id": "other"}}}, {}, "wrong-publisher"),
        ({}, {"root": {"expiresAt": "2020-01-01T00:00:00Z"}}, "bad-trust-root"),
        ({}, {"root": {"rootVersion": 1}}, "bad-trust-root"),
        ({}, {"anchor": {"pinnedRootSha256": "0" * 64}}, "bad-trust-root"),
        ({}, {"anchor": {"expectedPolicyIds": {}}}, "bad-trust-root"),
        ({}, {"threshold": 0}, "bad-trust-file"),
    ],
)
def test_v4_is_held_to_its_trust_root(read, tmp_path, made, trust, reason):
    assert refusal(read, archive(4, **made), **trust_files(tmp_path, **trust)) == reason


def test_two_keys_meet_a_threshold_of_two(read, tmp_path):
    assert read(archive(4, signers=KEYS[:2]), **trust_files(tmp_path, threshold=2)).signature == "verified"
