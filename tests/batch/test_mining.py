import codecs
import csv
import hashlib
import json
import shutil
from pathlib import Path

import pytest

from tests.helpers.cli import BUGGY, FIXED, call
from tests.helpers.histories import HistoryBuilder
from tests.helpers.repos import git, remove_object, write_files
from verifier.batch.manifest import read_manifest
from verifier.pack.request import PackRequest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new_history(name="shop", files=None):
    history = HistoryBuilder(Path(name).absolute())
    history.commit("Begin", files)
    return history


def repository_of_fixes(name, count):
    history = new_history(name)
    for number in range(1, count + 1):
        history.commit(f"Fix {name} {number}")
    return history.write()


def mine(*args, output="fixes.csv"):
    """Return the manifest's rows and its companion, after checking that every commit is counted once."""
    done = call("mine", *args, "-o", output, "--force", "--json")
    with open(output, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert done.result == ((0, "ok", None) if rows else (1, "not-proven", "nothing-chosen"))
    stated = json.loads(Path(f"{output}.rule.json").read_text())
    assert stated.items() <= done.data.items()
    assert stated["chosen"] == len(rows)
    for counts in (stated, *stated["repositories"]):
        assert counts["commits"] == counts["chosen"] + sum(counts["left_out"].values())
    return rows, stated


def claims(*args, **options):
    return [row["claim"] for row in mine(*args, **options)[0]]


def test_a_commit_has_to_declare_its_kind_and_change_tests_and_product():
    history = new_history()
    fix = history.commit("Fix the total")
    history.commit("Refactor the cart")
    history.commit("Add discounts")
    history.commit("Fix it with no test", {"shop.py": "1"})
    history.commit("Fix the test", {"tests/test_shop.py": "1", "docs/conf.py": "1", "setup.py": "1"})
    history.commit("Fix nothing", {})
    history.commit("Fix it by deleting the test", {"shop.py": "2", "tests/test_shop.py": None})
    ids = history.write()
    rows, stated = mine("shop")
    assert rows == [
        {"id": f"shop-{ids[fix][:12]}", "repo": "./shop", "buggy": ids[1], "fixed": ids[fix], "claim": "Fix the total"}
        | {"committed": "2024-01-02T12:00:00Z", "language": "python", "pull_request": ""}
    ]
    assert stated["left_out"] == {"no-parent": 1, "other-kind": 2, "no-product-change": 2, "no-test-change": 2}
    assert stated["manifest_sha256"] == hashlib.sha256(Path("fixes.csv").read_bytes()).hexdigest()
    assert claims("shop", "--kind", "no-change") == ["Refactor the cart"]


def test_each_language_is_read_by_its_own_rule_for_test_files():
    history = new_history(files=dict.fromkeys(["web/package.json", "go/go.mod", "rs/Cargo.toml", "j/pom.xml"], ""))
    changes = {
        "node": ["web/src/cart.ts", "web/src/cart.spec.ts"],
        "go": ["go/cart.go", "go/testdata/cart.txt"],
        "rust": ["rs/src/lib.rs", "rs/tests/cart.rs"],
        "maven": ["j/src/main/java/com/example/Cart.java", "j/src/test/java/CartTest.java"],
        "python": ["cart.py", "tests/test_cart.py"],
        "a pom is no test": ["j/src/main/java/com/example/Cart.java", "j/pom.xml"],
        "two languages": ["web/src/cart.ts", "tests/test_cart.py"],
        "no language of ours": ["cart.rb", "test/cart_test.rb"],
    }
    for name, files in changes.items():
        history.commit(f"Fix {name}", dict.fromkeys(files, name))
    history.write()
    found = {row["claim"]: row["language"] for row in mine("shop")[0]}
    assert found == {f"Fix {name}": name for name in ("node", "go", "rust", "maven", "python")}


def rust_file(product, test):
    tests = f"#[cfg(test)]\nmod tests {{\n    #[test]\n    fn it() {{ assert!({test} > 0); }}\n}}\n"
    return {"src/lib.rs": f"pub fn total() -> u8 {{ {product} }}\n\n{tests}"}


def test_rust_has_its_tests_within_the_product():
    history = new_history(files={"Cargo.toml": "", **rust_file(1, 1)})
    history.commit("Fix both", rust_file(2, 2))
    history.commit("Fix the product", rust_file(3, 2))
    history.commit("Fix the test", rust_file(3, 3))
    history.write()
    rows, stated = mine("shop")
    assert [row["claim"] for row in rows] == ["Fix both"]
    assert stated["left_out"] == {"no-parent": 1, "no-product-change": 1, "no-test-change": 1}

    git(".", "-C", "shop", "config", "uploadpack.allowFilter", "true")
    git(".", "clone", "--quiet", "--bare", "--filter=blob:none", Path("shop").absolute().as_uri(), "partial")
    assert mine("partial")[1]["left_out"] == {"no-parent": 1, "unreadable": 3}


def test_a_pull_request_is_one_change_however_it_was_merged():
    history = new_history()
    test = history.commit("Show the bug", {"tests/test_shop.py": "shown"})
    cure = history.commit("Fix part of it", {"shop.py": "cured"})
    squashed = history.commit("Fix the tax (#6)\n\n* try\n* try again", parents=[1])
    updated = history.commit("Merge branch 'main' into cart", {}, parents=[cure, squashed])
    message = "Merge pull request #7 from ann/cart\n\nFix the total"
    merged = history.commit(message, {"tests/test_shop.py": "shown", "shop.py": "cured"}, parents=[squashed, updated])
    ids = history.write()
    rows, stated = mine("shop")
    assert [(row["claim"], row["pull_request"], row["buggy"], row["fixed"]) for row in rows] == [
        ("Fix the total", "7", ids[squashed], ids[merged]),
        ("Fix the tax (#6)", "6", ids[1], ids[squashed]),
    ]
    assert stated["left_out"] == {"part-of-pull-request": 3, "no-parent": 1}

    Path("earlier.csv").write_text(f"repo,fixed\nshop,{ids[test]}\n")
    assert claims("shop", "--exclude", "earlier.csv") == ["Fix the tax (#6)"]


@pytest.mark.parametrize("message", ["Merge branch 'fixes'", "Merge pull request #9 from team/develop\n\nBug fixes"])
def test_a_merge_of_branches_is_opened(message):
    history = new_history()
    history.commit("Fix on the branch")
    on_branch = history.commit("Fix by a pull request (#8)")
    on_main = history.commit("Fix on main", parents=[1])
    history.commit(message, parents=[on_main, on_branch])
    history.write()
    rows, stated = mine("shop")
    assert [row["claim"] for row in rows] == ["Fix on main", "Fix by a pull request (#8)", "Fix on the branch"]
    assert stated["left_out"] == {"no-parent": 1, "branch-merge": 1}


def test_a_backport_and_a_fork_give_no_second_row():
    history = new_history()
    cure = {"shop.py": "cured", "tests/test_shop.py": "shown"}
    backport = history.commit("Fix it on the old branch", cure)
    original = history.commit("Fix it", cure, parents=[1])
    history.commit("Merge branch 'old'", {}, parents=[original, backport])
    ids = history.write()
    shutil.copytree("shop", "fork")
    rows, stated = mine("shop", "fork", "./shop/")
    assert ([row["claim"] for row in rows], stated["left_out"]["duplicate"]) == (["Fix it"], 3)
    Path("earlier.csv").write_text(f"repo,fixed\nshop,{ids[backport]}\n")
    assert claims("shop", "--exclude", "earlier.csv") == []


def test_dates_and_caps_keep_the_newest():
    repository_of_fixes("a", 6)
    repository_of_fixes("b", 3)
    assert claims("a", "--since", "2024-01-03", "--until", "2024-01-04") == ["Fix a 3", "Fix a 2"]
    rows, stated = mine("a", "b", "--per-repo", 2, "--limit", 3, "--since", "2024-01-03")
    assert [row["claim"] for row in rows] == ["Fix a 6", "Fix a 5", "Fix b 3"]
    assert stated["left_out"] == {"no-parent": 2, "outside-dates": 2, "over-per-repo": 3, "over-limit": 1}
    assert stated["rule"] == {
        "name": "mine/1",
        "kind": "fix",
        "since": "2024-01-03T00:00:00Z",
        "until": None,
        "per_repo": 2,
        "limit": 3,
        "seed": None,
        "exclude": [],
        "exclude_repos": [],
    }


def test_a_seeded_sample_is_the_documented_one_in_any_order_of_repositories():
    ids = [*repository_of_fixes("a", 30).values()][1:] + [*repository_of_fixes("b", 30).values()][1:]
    samples = []
    for seed, names in [(0, "ab"), (0, "ba"), (1, "ab")]:
        samples.append({row["fixed"] for row in mine(*names, "--limit", 8, "--seed", seed)[0]})
    ranked = sorted(ids, key=lambda oid: hashlib.sha256(f"0 over-limit {oid}".encode()).digest())
    assert set(ranked[:8]) == samples[0] == samples[1] != samples[2]


def test_the_same_call_gives_the_same_files_in_another_place_and_time_zone(exf, tmp_path):
    repository_of_fixes("here/shop", 12)
    shutil.copytree("here", "there")
    git("there/shop", "config", "log.showSignature", "true")
    git("there/shop", "config", "i18n.logOutputEncoding", "UTF-16")
    written = []
    for place, zone, hash_seed in [("here", "UTC", "1"), ("there", "Pacific/Kiritimati", "2")]:
        options = ["--per-repo", 5, "--seed", 3, "--until", "2024-01-09", "-o", "m.csv"]
        assert (
            exf("mine", "shop", *options, cwd=tmp_path / place, env={"TZ": zone, "PYTHONHASHSEED": hash_seed}).code == 0
        )
        written.append([Path(place, name).read_bytes() for name in ("m.csv", "m.csv.rule.json")])
    assert written[0] == written[1]


def test_earlier_manifests_are_excluded_however_they_name_a_commit():
    history = new_history()
    for number in range(2, 8):
        history.commit(f"Fix {number} (#{number})")
    ids = history.write()
    git("shop", "tag", "cured", ids[3])
    assert claims("shop", "--limit", 1, output="mined.csv") == ["Fix 7 (#7)"]
    Path("typed.csv").write_text(f"repo;fixed\nelsewhere;{ids[2][:7].upper()}\nshop;cured\nelsewhere;main~1\n")
    Path("rows.jsonl").write_text(json.dumps({"instance_id": "ann__shop-5", "repo": "ann/shop", "base_commit": ids[3]}))
    rows, stated = mine("shop", "--exclude", "mined.csv", "--exclude", "typed.csv", "--exclude", "rows.jsonl")
    assert ([row["claim"] for row in rows], stated["left_out"]["excluded"]) == (["Fix 6 (#6)"], 5)
    assert [each["rows"] for each in stated["rule"]["exclude"]] == [1, 3, 1]


@pytest.mark.parametrize(
    "row", ["a,main", "A,v1", "Ann/Shop,0123abc", "https://example.org/ann/shop,v1", "a-fork,{commit}"]
)
def test_a_whole_repository_is_excluded_by_its_folder_its_address_or_a_commit(row):
    ids = repository_of_fixes("a", 2)
    repository_of_fixes("b", 1)
    git("a", "remote", "add", "origin", "git@example.org:ann/shop.git")
    Path("earlier.csv").write_text(f"repo,fixed\n{row.format(commit=ids[2])}\n")
    rows, stated = mine("a", "b", "--exclude-repos", "earlier.csv")
    assert ([row["claim"] for row in rows], stated["left_out"]["excluded-repository"]) == (["Fix b 1"], 3)


def test_a_folder_of_tasks_and_a_manifest_with_no_rows_can_be_excluded():
    ids = repository_of_fixes("shop", 2)
    files = dict.fromkeys(["gold.patch", "test.patch", "problem_statement.md"], "")
    files |= {"task.yaml": f"repo: ann/shop\nbase_commit: {ids[2]}\n", "tests.json": '{"FAIL_TO_PASS": []}'}
    write_files(Path("task").absolute(), files)
    assert claims("shop", "--since", "2999-01-01", output="none.csv") == []
    rows, stated = mine("shop", "--exclude", "task", "--exclude", "none.csv")
    assert [row["claim"] for row in rows] == ["Fix shop 1"]
    assert [each["rows"] for each in stated["rule"]["exclude"]] == [1, 0]


def test_a_folder_within_a_clone_stands_for_that_clone_with_a_note():
    repository_of_fixes("bare", 2)
    git(".", "clone", "--quiet", "bare", "shop")
    done = call("mine", "shop", "shop/.git", "shop/tests", "-o", "fixes.csv", "--json")
    assert (len(done.data["repositories"]), done.data["commits"]) == (1, 3)
    assert "shop/tests is not the top of a clone" in done.stderr


def test_shallow_and_empty_repositories_are_read_as_far_as_they_go():
    repository_of_fixes("shop", 5)
    git(".", "clone", "--quiet", "--depth=3", Path("shop").absolute().as_uri(), "shallow")
    git(".", "init", "--quiet", "empty")
    rows, stated = mine("shallow", "empty")
    assert [row["claim"] for row in rows] == ["Fix shop 5", "Fix shop 4"]
    assert [(each["shallow"], each["commits"]) for each in stated["repositories"]] == [(True, 3), (False, 0)]
    notes = call("mine", "shallow", "empty", "-o", "other.csv").stderr
    assert "shallow is a shallow clone" in notes and "empty has no commits" in notes
    assert mine("empty")[0] == []


def test_a_history_may_be_deeper_than_the_stack():
    history = new_history()
    history.commit("Fix the oldest")
    for _ in range(1500):
        history.commit("Go on", {})
    history.write()
    assert claims("shop") == ["Fix the oldest"]


def test_a_commit_and_a_folder_stay_text_in_a_spreadsheet():
    history = new_history("=shop")
    for title in ["=cmd|' /C calc'!A0 fix", 'Fix, "it";@SUM(1)', "Fix \x1b[2J\rthis\u202e", b"Fix caf\xe9"]:
        history.commit(title)
    history.write()
    rows, _ = mine("=shop")
    assert [row["claim"] for row in rows] == [
        "Fix caf\ufffd",
        "Fix \\x1b[2J\\rthis\\u202e",
        'Fix, "it";\'@SUM(1)',
        "'=cmd|' /C calc'!A0 fix",
    ]
    assert (rows[0]["id"][:5], rows[0]["repo"]) == ("shop-", "./=shop")
    manifest = read_manifest(Path("fixes.csv"), PackRequest())
    assert (manifest.notes, manifest.selection.manifest_edited) == ([], False)


def test_bad_input_writes_nothing():
    repository_of_fixes("shop", 1)
    Path("plain").mkdir()
    Path("notes.txt").write_text("nothing of use\n")
    for args, reason in [
        (["absent"], "not-a-repository"),
        (["plain"], "not-a-repository"),
        (["git@127.0.0.1:shop"], "unsupported-url"),
        (["--since", "last week"], "bad-option"),
        (["--since", "2025-01-01", "--until", "2024-01-01"], "bad-option"),
        (["--limit", "0"], "bad-option"),
        (["--exclude", "absent.csv"], "missing-file"),
        (["--exclude-repos", "notes.txt"], "bad-manifest"),
    ]:
        assert call("mine", "shop", *args, "-o", "fixes.csv", "--json").result == (2, "usage", reason), args
    Path("fixes.csv.rule.json").write_text("registered")
    assert call("mine", "shop", "-o", "fixes.csv", "--json").data["reason"] == "output-exists"
    assert not Path("fixes.csv").exists()


def test_a_repository_that_lacks_a_tree_is_an_error_and_no_loss():
    ids = repository_of_fixes("bare", 2)
    git(".", "clone", "--quiet", "bare", "shop")
    remove_object(Path("shop"), f"{ids[2]}^{{tree}}")
    done = call("mine", "shop", "-o", "fixes.csv", "--json")
    assert (done.result, "shop" in done.data["message"]) == ((5, "cannot-run", "git-failed"), True)


def test_saving_a_manifest_again_is_no_edit_but_changing_its_rows_is():
    repository_of_fixes("shop", 2)
    mine("shop")
    header, first, second = Path("fixes.csv").read_text().splitlines()
    companion = Path("fixes.csv.rule.json")
    companion.write_bytes(codecs.BOM_UTF8 + companion.read_bytes().replace(b"\n", b"\r\n"))

    def is_edited(*lines):
        Path("fixes.csv").write_bytes("\r\n".join(lines).replace(",", ";").encode("utf-16"))
        return read_manifest(Path("fixes.csv"), PackRequest()).selection.manifest_edited

    assert not is_edited(header, second, first.replace("2024-01-03T12:00:00Z", "3.1.2024"))
    assert is_edited(header, first)
    assert is_edited(header, first, second, "another,shop,,main")
    assert is_edited(f"{header},waive", first, f"{second},new-name")

    companion.write_text(companion.read_text().replace('"shop"', '"/home/ann/shop"'))
    assert call("batch", "fixes.csv", "-o", "out", "--json").result == (2, "usage", "bad-manifest")


@pytest.mark.slow
def test_a_mined_fix_is_packed_and_the_report_carries_the_rule(exf, tmp_path):
    history = new_history(files=BUGGY)
    branch = history.commit("Try", FIXED)
    history.commit("Merge pull request #7 from ann/stock\n\nFix the stock", FIXED, parents=[1, branch])
    history.write()
    Path("study").mkdir()
    _, stated = mine("shop", output="study/fixes.csv")
    argv = ["batch", "study/fixes.csv", "-o", "out", "--reruns", 1]
    report = exf(*argv, "--public", "--json", cwd=tmp_path).data
    assert report["verified_overall"]["count"] == 1
    assert report["selection"] == stated | {"manifest_edited": False}
    assert str(tmp_path) not in json.dumps(report)

    Path("study/fixes.csv.rule.json").write_text(json.dumps(stated | {"rows_sha256": "0" * 64}))
    shown = exf(*argv, cwd=tmp_path).stdout
    assert "1 of 3 commits" in shown and "has been edited" in shown and "1 part-of-pull-request" in shown
    assert json.loads(Path("out/.batch/report.json").read_text())["selection"]["manifest_edited"]
