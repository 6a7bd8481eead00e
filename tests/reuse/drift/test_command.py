import json
import os
import subprocess
import sys

from tests.helpers.cli import FIXED, ROOT
from tests.helpers.repos import make_repo, write_files

LATER = FIXED | {"shop.py": "NONE = 0\n\n\ndef stock(levels, sku):\n    return levels.get(sku, NONE)  # \x1b[2J\n"}


def drift(exf, packed, *args):
    return exf("drift", packed.file, "--signer", packed.signer, *args)


def test_the_example(exf):
    variables = exf.environment(PATH=f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/drift/run.sh"], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tidied, raised = done.stdout.split("\n\n$ ")
    assert "UNCHANGED" in tidied
    assert "via test_total > total > tax > VAT_PERCENT" in raised
    assert raised.endswith("# rates.py::VAT_PERCENT\nVAT_PERCENT = 21\n")


def test_it_verifies_first(exf, packed):
    assert exf("drift", packed.file, "--repo", packed.repo, "--json").result[:2] == (4, "untrusted")


def test_a_budget_takes_whole_declarations_and_lists_the_rest(exf, packed, tmp_path):
    done = drift(exf, packed, "--at", write_files(tmp_path / "later", LATER), "--budget", 20, "--json")
    assert done.result == (1, "not-proven", "drifted")
    assert (done.data["depth"], done.data["at"]["commit"]) == (3, None)
    assert [(each["symbol"], each["change"]) for each in done.data["changed"]] == [
        ("stock", "modified"),
        ("NONE", "added"),
    ]
    assert [each["source"] for each in done.data["excerpts"]] == [None, "NONE = 0\n"]
    shown = drift(exf, packed, "--at", tmp_path / "later", "--budget", 200).stdout
    assert "return levels.get(sku, NONE)  # \\x1b[2J\n" in shown


def test_the_buggy_side(exf, packed):
    [change] = drift(exf, packed, "--repo", packed.repo, "--side", "buggy", "--json").data["changed"]
    assert change["via"] == ["tests/test_shop.py::test_it", "shop.py::stock"]


def test_code_that_cannot_be_parsed_is_never_unchanged(exf, packed):
    make_repo(packed.repo, FIXED | {"shop.py": "def stock?"})
    assert drift(exf, packed, "--repo", packed.repo, "--json").result == (1, "not-proven", "drift-unknown")


def test_a_delta_rebuilds_the_graph_and_a_damaged_one_is_refused(exf, packed, tmp_path):
    make_repo(packed.repo, LATER)
    delta = tmp_path / "delta.json"
    saved = drift(exf, packed, "--repo", packed.repo, "--save-delta", delta, "--json").data
    rebuilt = drift(exf, packed, "--apply-delta", delta, "--json")
    assert (rebuilt.code, rebuilt.data["graphs"]) == (0, saved["graphs"])
    assert {node["symbol"] for node in rebuilt.data["nodes"]} == {"test_it", "stock", "NONE"}
    delta.write_text(json.dumps(json.loads(delta.read_text()) | {"put": []}))
    assert drift(exf, packed, "--apply-delta", delta, "--json").result == (3, "rejected", "delta-mismatch")
    assert drift(exf, packed, "--apply-delta", packed.signer, "--json").result == (2, "usage", "bad-delta")
