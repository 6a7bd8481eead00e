"""Grading SWE-bench predictions against a collection."""

import json

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import git, make_repo, write_files
from verifier.reuse.predictions import Prediction, read_predictions

ROW = {"instance_id": "a", "model_patch": "x\u2028", "model_name_or_path": "m"}
KNOWN = {"test_known.py": 'from shop import stock\n\n\ndef test_known():\n    assert stock({"x": 2}, "x") == 2\n'}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (json.dumps([ROW, ROW], indent=1), 2),
        (json.dumps({"a": ROW}), 1),
        (json.dumps({"a": {"model_patch": ROW["model_patch"], "model_name_or_path": "m"}}), 1),
        (json.dumps(ROW), 1),
        (f"{json.dumps(ROW, ensure_ascii=False)}\n\n" * 3, 3),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_layout_reads_alike(tmp_path, text, count, encoding):
    (tmp_path / "p").write_text(text, encoding=encoding)
    assert read_predictions(tmp_path / "p") == [Prediction("a", "x\u2028".encode(), "m")] * count


@pytest.mark.parametrize(
    "text", ["", "[]", "[1]", "{", '{"a": 1}', '{"instance_id": "a"}', '{"instance_id": "a", "model_patch": ""}\n{']
)
def test_a_bad_file_is_refused_before_any_work(tmp_path, text):
    (tmp_path / "p").write_text(text)
    with pytest.raises(UsageError, match="bad-predictions"):
        read_predictions(tmp_path / "p")


def test_grading(exf, tmp_path):
    repo = tmp_path / "shop"
    buggy, _ = make_repo(repo, BUGGY | KNOWN, FIXED | KNOWN)
    packed = exf.pack(repo, "--also", "test_known.py")
    assert exf("collect", tmp_path / "set", repo.with_suffix(".exf")).code == 0

    def patch(files):
        git(repo, "checkout", "--quiet", "--force", buggy)
        write_files(repo, files)
        return git(repo, "diff")

    always_none = {"shop.py": "def stock(levels, sku):\n    return 0\n"}
    cases = [
        (packed.data["id"][:12], patch({"shop.py": FIXED["shop.py"]}), None),
        ("shop", patch(always_none | {"test_known.py": "def test_known():\n    pass\n"}), "breaks-tests"),
        ("shop", patch({"shop.py": BUGGY["shop.py"] + "# no fix\n"}), "still-fails"),
        ("shop", None, "empty-patch"),
        ("shop", "I could not find the bug.", "bad-patch"),
    ]
    rows = (json.dumps({"instance_id": name, "model_patch": text}) for name, text, _ in [*cases, ("other", "", None)])
    (tmp_path / "p.jsonl").write_text("\n".join(rows))
    done = exf("retest", tmp_path / "set", "--predictions", tmp_path / "p.jsonl", "--json")
    *lines, summary = done.lines
    assert [(line["resolved"], line["reason"]) for line in lines] == [(not why, why) for *_, why in cases]
    assert lines[0]["also"] == {"pass": ["test_known.py::test_known"], "broken": []}
    assert (done.code, summary["predictions"], summary["resolved"], summary["unattempted"]) == (1, 5, 1, 0)
    assert summary["without_member"] == ["other"]

    (tmp_path / "p.json").write_text(json.dumps({"other": {"model_patch": ""}}))
    assert exf("retest", tmp_path / "set", "--predictions", tmp_path / "p.json").code == 2
    (tmp_path / "p.json").write_text(json.dumps({"shop": {"model_patch": ""}}))
    shown = exf("retest", tmp_path / "set", "--predictions", tmp_path / "p.json").stdout
    assert "NOT RESOLVED  shop: the patch is empty" in shown
    assert "0 of 1 prediction resolved" in shown


def test_a_prediction_is_not_replaced_by_a_later_one_under_its_key(tmp_path):
    (tmp_path / "predictions.json").write_text('{"a": {"model_patch": "first"}, "a": {"model_patch": "second"}}')
    with pytest.raises(UsageError, match="'a' is there twice"):
        read_predictions(tmp_path / "predictions.json")
