import textwrap

import pytest

from exhibit_format import TrustPolicy, open_exhibit
from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.repos import make_repo
from verifier.ecosystems.python.analysis.editable_source import read_source
from verifier.ecosystems.python.analysis.minimize_cuts import find_cuts, without

MODULE = "tests/test_shop.py"
MINIMIZE = ("--minimize", "--minimize-budget", 600)


def smallest(text):
    """What is left if every deletion that is allowed succeeds. `# stop` marks where the buggy side ends."""
    source = read_source(textwrap.dedent(text).encode())
    stops = [number for number, line in enumerate(text.splitlines(), 1) if "# stop" in line] or [None]

    def deletable(cuts):
        return {line for cut in cuts for line in (cut.lines if cut.allowed else deletable(cut.parts))}

    left = without(source, deletable(find_cuts(source, {("test",): stops}))).decode()
    return [line.partition("#")[0].strip() for line in left.splitlines()[1:] if line]


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (["assert a", "assert b  # stop", "assert c"], ["assert b"]),
        (["assert a", "x = f()  # stop", "y = 1", "assert x", "assert z"], ["x = f()", "assert x", "assert z"]),
        (["f()  # stop", "xs = []", "xs.append(g())", "for x in xs: assert x"], "all"),
        (["x = f()  # stop", "same(x, 1)", "print(2)"], ["x = f()", "same(x, 1)"]),
        (["with raises(E) as e:  # stop", "    f()", "    g()", "assert e.value"], "all"),
        (["f()  # stop", "mock.assert_called()", "g()"], ["f()", "mock.assert_called()"]),
        (["assert a", "g()", "assert b"], ["assert a", "assert b"]),
    ],
)
def test_what_says_the_right_behaviour_cannot_be_deleted(body, kept):
    everything = [line.partition("#")[0].strip() for line in body]
    assert smallest("def test():\n" + "".join(f"    {line}\n" for line in body)) == (
        everything if kept == "all" else kept
    )


def test_a_call_of_a_helper_that_asserts_is_an_assertion():
    text = "def test():\n    f()  # stop\n    g()\n    outer()\ndef outer():\n    inner()\ndef inner():\n    assert a\n"
    assert smallest(text) == ["f()", "outer()"]


def test_a_statement_goes_with_its_decorators_and_comments_but_a_licence_stays():
    source = read_source(
        b"# Licence\nimport a\r\nb = 1; c = 2\n\n\n# Why\n@d\ndef e(): pass\n\n\ndef test():\n    assert b"
    )
    gone = {line for cut in find_cuts(source, {("test",): [12]}) if cut.allowed for line in cut.lines}
    assert without(source, gone) == b"# Licence\nb = 1; c = 2\n\n\ndef test():\n    assert b"


def test_the_example_keeps_the_assertion_that_the_buggy_side_never_reaches(example):
    _, shown, verified = example("minimize").split("$ exf ")[1:]
    test = shown.partition("The tests")[2].partition("The failure")[0]
    assert "+    assert chairs == 0" in test
    assert not any(word in test for word in ("json", "test_known_sku"))
    assert "tests/test_shop.py:8" in shown, "the log is that of the test that is packed"
    assert verified.splitlines()[1].startswith("VERIFIED")


def test_the_exhibit_claims_no_commit_that_it_does_not_hold_and_the_same_line_fails(exf, tmp_path):
    # Without the first call, the earlier assertion flips instead, with the very same signature.
    buggy = {"shop.py": "seen = []\ndef stock():\n    seen.append(1)\n    return len(seen) - 2\n"}
    test = "from shop import stock\nX = 1\ndef test_it():\n"
    test += "    stock()\n    assert not (n := stock())\n    assert n == stock()\n"
    first, second = make_repo(tmp_path / "repo", buggy, {"shop.py": "def stock():\n    return 0\n", MODULE: test})
    done = exf.pack(tmp_path / "repo", *MINIMIZE)
    assert done.data["minimized"]["original"]["commit"] == second
    exhibit = open_exhibit(tmp_path / "repo.exf", trust=TrustPolicy(any_signer=True))
    assert (exhibit.states["buggy"].commit, exhibit.states["fixed"].commit) == (first, None)
    assert exhibit.read("fixed", MODULE) == test.replace("X = 1\n", "").encode()


def test_the_original_is_packed_if_the_shrunken_test_fails_its_full_trial(exf, tmp_path):
    # The search runs with hash seed 1 alone, so it takes the line that steadies the test for needless.
    test = (
        "import os, shop\ndef test_it():\n    os.environ['PYTHONHASHSEED'] = '1'\n"
        "    assert shop.stock({}, 'x') + 1 == int(os.environ['PYTHONHASHSEED'])\n"
    )
    commits = make_repo(tmp_path / "repo", BUGGY, FIXED | {MODULE: test})
    done = exf.pack(tmp_path / "repo", *MINIMIZE, reruns=2)
    assert (done.data["verdict"], done.data["states"]["fixed"]["commit"]) == ("VERIFIED", commits[1])
    assert "minimized" not in done.data
    assert any("failed its full trial" in warning for warning in done.data["warnings"])


def test_a_module_that_was_there_before_is_left_alone_and_a_fix_is_needed(exf, tmp_path):
    commits = make_repo(tmp_path / "repo", BUGGY | {MODULE: "X = 1\n"}, FIXED | {MODULE: "X = 1\n" + TEST})
    done = exf.pack(tmp_path / "repo", "--minimize")
    assert done.data["states"]["fixed"]["commit"] == commits[1]
    assert f"not minimized: {MODULE}; only a test module that the fix adds is shrunk" in done.data["warnings"]
    unfixed = exf.pack(tmp_path / "repo", "--minimize", "--buggy", "HEAD", "--test", MODULE, "--expect", "KeyError")
    assert unfixed.result == (2, "usage", "bad-option")
    assert "--minimize" in unfixed.data["message"]
