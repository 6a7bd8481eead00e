import sys

import pytest

from tests.helpers.cli import BUGGY, FIXED, TEST
from verifier.ecosystems.python.install.interpreters import installed_minors
from verifier.ecosystems.python.plan.other_pythons import minors_for_skips, worth_trying


@pytest.mark.parametrize(
    ("reason", "tried"),
    [
        ("requires Python 3.12 or later", [13]),
        ("3.13+ only", [13]),
        ("condition: sys.version_info >= (3, 10)", [10, 9]),
        ("condition: not PY313", [13]),
        ("broken on 3.11", [10, 13]),
        ("needs Python 3.15", []),
        ("requires numpy 3.9", []),
        ("python-dateutil 3.9 is needed", []),
        ("needs a debug build of Python", []),
    ],
)
def test_a_skip_leads_to_the_nearest_pythons_beyond_its_boundary(reason, tried):
    assert worth_trying(minors_for_skips([reason], 11), [8, 9, 10, 11, 13], 11) == tried


def test_a_test_that_skips_for_the_version_gets_another_python_unless_the_author_chose(exf, repo_of):
    own = sys.version_info.minor
    if not (others := [minor for minor in installed_minors(None) if minor != own]):
        pytest.skip("there is only one version of Python here")
    other = others[-1]
    mark = f"@pytest.mark.skipif(sys.version_info[1] != {other}, reason='only on Python 3.{other}')\ndef "
    test = "import sys, pytest\n" + TEST.replace("def ", mark)
    repo = repo_of(BUGGY, FIXED | {"tests/test_shop.py": test, ".python-version": f"3.{own}"})
    refused = exf.pack(repo, "--python", sys.executable)
    assert (refused.data["reason"], f"try --python 3.{other}," in refused.stderr) == ("not-run", True)
    done = exf.pack(repo)
    assert (done.data["verdict"], f"so 3.{other} is packed" in str(done.data["warnings"])) == ("VERIFIED", True)
