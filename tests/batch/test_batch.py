import fcntl
import json
import stat

import pytest

from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.repos import git, make_repo, write_files
from verifier.batch.report import wilson_interval
from verifier.collection import ledger, own_members


def outcomes(done):
    return {each["name"]: (each["verdict"], each["reason"]) for each in done.data["results"]}


def test_a_manifest_becomes_a_collection_a_ledger_and_a_report(exf, shop, tmp_path):
    write_files(shop.manifest.parent / "open-bug", BUGGY | {"tests/test_shop.py": TEST})
    shop.manifest.write_text(
        "id,repo,buggy,fixed,test,expect,Owner\n"
        f"fix,shop,,{shop.fixed},,,me\n"
        "open,,open-bug,,tests/test_shop.py,KeyError\n"
        f"idle,shop,,{shop.idle}\ntypo,shop,,nope\nslip,shop,,nor\n"
    )
    done = exf(*shop.argv, "--jobs", "2")
    assert done.result == (1, "not-proven", "batch-shortfall")
    assert outcomes(done) == {
        "fix": ("VERIFIED", None),
        "open": ("PARTIAL", None),
        "idle": ("UNCERTAIN", "no-change"),
        "typo": (None, "missing-revision"),
        "slip": (None, "missing-revision"),
    }
    report = done.data
    shares = [(report[name]["count"], report[name]["of"]) for name in ("reached_judge", "verified_of_judged")]
    assert (shares, report["verified_overall"]["share"], report["partial"]) == ([(3, 5), (1, 3)], 0.2, 1)
    assert [(each["reason"], each["count"]) for each in report["categories"]] == [
        ("missing-revision", 2),
        ("no-change", 1),
    ]
    assert report["platforms"][0]["sandbox"] == "bwrap"
    assert "the column 'Owner' is ignored" in done.stderr
    assert json.loads((shop.folder / ".batch/report.json").read_text()) == report
    assert stat.S_IMODE((shop.folder / ".batch").stat().st_mode) == 0o700
    assert sorted(entry.reason for entry in ledger.read_ledger()[0]) == ["missing-revision"] * 2 + ["no-change"]

    shown = exf(*shop.argv[:-1], "--public", "--report", tmp_path / "public.json")
    public = (tmp_path / "public.json").read_text()
    assert "1 of 3 of those judged: 33% (95% interval 6% to 79%)" in shown.stdout
    assert [each["id"] for each in json.loads(public)["results"]][1:3] == [report["results"][1]["id"], None]
    assert not [text for text in (str(tmp_path), ".batch", "nope") if text in public + shown.stdout]
    assert len(ledger.read_ledger()[0]) == 3

    checked = exf("verify", shop.folder, "--signer", exf.public_key, "--accept", "partial", "--jobs", "2", "--json")
    listed = [member.name for member in own_members(shop.folder, shop.key)]
    assert (checked.code, sorted(listed)) == (0, ["fix", "open"])
    assert [(line["name"], line["replay"]) for line in checked.lines[:2]] == [(name, "reproduced") for name in listed]


def test_swe_bench_rows_are_the_base_and_both_patches(exf, shop, tmp_path):
    repo = tmp_path / "clones" / "acme__shop"
    test = "import pytest\nfrom shop import stock\n\n\n@pytest.mark.parametrize('sku', ['a, b'])\ndef test_it(sku):\n"
    tests = {"tests/test_shop.py": test + "    assert stock({}, sku) == 0\n", "samples.txt": "a\n"}
    base, fix = make_repo(repo, BUGGY, FIXED | tests)
    row = {
        "instance_id": "acme__shop-1",
        "repo": "acme/shop",
        "base_commit": base,
        "patch": git(repo, "diff", base, fix, "--", "shop.py"),
        "test_patch": git(repo, "diff", base, fix, "--", *tests),
        "FAIL_TO_PASS": json.dumps(["tests/test_shop.py::test_it[a,", "test_it"]),
        "problem_statement": "Unknown SKUs crash\n\nSee the traceback.",
    }
    stale = row | {"instance_id": "stale", "base_commit": fix}
    elsewhere = row | {"instance_id": "elsewhere", "repo": "acme/other"}
    unknown = row | {"instance_id": "unknown", "FAIL_TO_PASS": json.dumps(["test_it", "A docstring."])}
    shop.manifest.write_text("\n".join(map(json.dumps, [row, stale, elsewhere, unknown])))
    done = exf(*shop.argv, "--repos", repo.parent)
    assert list(outcomes(done).values()) == [
        ("VERIFIED", None),
        (None, "bad-patch"),
        (None, "not-a-repository"),
        (None, "missing-test"),
    ]
    assert "A docstring." in done.data["results"][3]["message"]
    shown = exf("show", own_members(shop.folder, shop.key)[0].path, "--json").data
    assert shown["states"]["buggy"]["commit"] == base
    assert shown["states"]["fixed"] == {"commit": None, "tree": git(repo, "rev-parse", f"{fix}^{{tree}}")}
    assert (shown["claim"], shown["tests"]) == (row["problem_statement"], ["tests/test_shop.py::test_it[a, b]"])
    assert shown["statement"]["claim"]["added_test_files"] == ["samples.txt"]


def test_a_probe_signs_nothing_and_is_no_part_of_the_batch_after_it(exf, shop):
    shop.manifest.write_text(f"id,repo,fixed\nidle,shop,{shop.idle}\n")
    probed = exf(*shop.argv, "--probe", "--key", "no-such-key")
    assert (probed.code, probed.data["reached_judge"]["share"], outcomes(probed)["idle"][0]) == (0, 1.0, None)
    assert (ledger.read_ledger()[0], [path.name for path in shop.folder.iterdir()]) == ([], [".batch"])
    assert outcomes(exf(*shop.argv)) == {"idle": ("UNCERTAIN", "no-change")}


def test_changes_are_refused_until_update_is_given(exf, shop):
    shop.manifest.write_text("id,repo,fixed\nkept,shop,nope\nmended,shop,nor\n")
    exf(*shop.argv)
    assert exf(*shop.argv, "--timeout", "5").result == (2, "usage", "batch-changed")
    shop.manifest.write_text(f"ID;repo;fixed\nmended;shop;{shop.idle}\nkept;shop;nope\n")
    refused = exf(*shop.argv).data
    assert "(changed: mended)" in refused["message"] and "--update" in refused["hint"]
    assert outcomes(exf(*shop.argv, "--update"))["mended"] == ("UNCERTAIN", "no-change")
    assert [entry.what for entry in ledger.read_ledger()[0]].count("kept") == 1


def test_time_limits_leave_a_category_or_work_to_do(exf, shop):
    hang = {"tests/test_shop.py": "import time\n\n\ndef test_it():\n    time.sleep(600)\n"}
    [slow] = make_repo(shop.repo, BUGGY | hang)
    shop.manifest.write_text(f"id,repo,fixed\nslow,shop,{slow}\n")
    unfinished = exf(*shop.argv, "--total-time-limit", "1")
    assert (unfinished.result, unfinished.data["pending"]) == ((5, "cannot-run", "batch-unfinished"), 1)
    assert outcomes(exf(*shop.argv, "--time-limit", "1")) == {"slow": (None, "time-limit")}
    assert exf(*shop.argv, "--retry", "--total-time-limit", "1").data["pending"] == 1


def test_a_second_batch_in_the_same_folder_is_turned_away(exf, shop):
    shop.manifest.write_text("repo\nshop\n")
    with (write_files(shop.folder / ".batch", {}) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert exf(*shop.argv).result == (5, "cannot-run", "batch-running")


def test_the_signing_key_is_not_packed(exf, shop):
    [leak] = make_repo(shop.repo, FIXED | {"key": (exf.home / "key").read_bytes()})
    shop.manifest.write_text(f"id,repo,fixed\nleak,shop,{leak}\n")
    assert outcomes(exf(*shop.argv)) == {"leak": (None, "key-in-source")}


@pytest.mark.parametrize(("count", "total", "expected"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611))])
def test_wilson_intervals(count, total, expected):
    assert wilson_interval(count, total) == pytest.approx(expected, abs=1e-4)
