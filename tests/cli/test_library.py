"""The public API is enough to build an exhibit and to open one."""

import dataclasses
import json

import pytest

import exhibit_format as xf


def record(side, tree, call):
    passed, status = {"outcome": "passed"}, int(call["outcome"] == "failed")
    test = {"id": "tests/test_a.py::test_f", "setup": passed, "call": call, "teardown": passed}
    fields = {"side": side, "tree": tree, "hash_seed": 1, "ending": "exited", "tests": [test]}
    return json.dumps(fields | {"exit_status": status, "reported_status": status}).encode()


def draft_of(tmp_path, buggy_call):
    objects, root = xf.ObjectStore("sha1"), xf.ObjectStore()
    root_tree = xf.add_files(root, {"bin/python": b""})
    pack = xf.write_pack(root, tmp_path / "runtime")
    host = xf.Host(platform="linux-x86_64")
    runtime = xf.Runtime(
        pack=pack.blob.sha256, tree=root_tree, python="bin/python", version="3.12.0", platform=host.platform
    )
    draft = xf.Draft(
        objects=objects,
        states={
            "buggy": xf.State(tree=xf.add_files(objects, {"a.py": b"old"})),
            "fixed": xf.State(tree=xf.add_files(objects, {"a.py": b"new", "tests/test_a.py": b"test"})),
        },
        claim=xf.FlipClaim(text="f", tests=("tests/test_a.py::test_f",), reruns=1, verdict="VERIFIED", reach="called"),
        run=xf.PytestRun(timeout_seconds=60),
        environment=xf.PythonEnvironment(runtime=runtime, wheels=()),
        blobs=[pack],
        host=host,
        evidence={},
    )
    trees = xf.side_ids(draft)
    evidence = {
        "runs/buggy/1.json": record("buggy", trees["buggy"], buggy_call),
        "runs/fixed/1.json": record("fixed", trees["fixed"], {"outcome": "passed"}),
        "traces/fixed.json": json.dumps({"side": "fixed", "tree": trees["fixed"], "called": {"a.py": ["f"]}}).encode(),
    }
    return dataclasses.replace(draft, evidence=evidence)


def test_what_is_built_opens_for_whoever_trusts_its_author(tmp_path):
    key, path = xf.PrivateKey.generate(), tmp_path / "a.exf"
    draft = draft_of(tmp_path, {"outcome": "failed", "raised": {"exception": "builtins.KeyError"}})
    exhibit_id = xf.build_exhibit(draft, path, signer=key)

    exhibit = xf.open_exhibit(path, trust=xf.TrustPolicy.of([key.public_key]))
    assert (exhibit.id, exhibit.verdict, exhibit.author) == (exhibit_id, "VERIFIED", key.public_key)
    assert (exhibit.paths("buggy"), exhibit.read("fixed", "a.py")) == (["a.py"], b"new")
    with pytest.raises(xf.Untrusted):
        xf.open_exhibit(path, trust=xf.TrustPolicy.of([]))


def test_a_verdict_that_the_records_do_not_support_is_never_written(tmp_path):
    with pytest.raises(xf.Rejected, match="verdict-mismatch"):
        xf.build_exhibit(draft_of(tmp_path, {"outcome": "passed"}), tmp_path / "a.exf", signer=xf.PrivateKey.generate())
    assert [path.name for path in tmp_path.iterdir()] == ["runtime"]
