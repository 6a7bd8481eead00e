import sys
from datetime import UTC, datetime

import pytest

from exhibit_format.model.records import Failure
from tests.helpers.cli import BUGGY, FIXED, TEST
from verifier.ecosystems.python.install.interpreters import installed_minors
from verifier.ecosystems.python.plan.other_pythons import minors_for_failures, minors_for_skips, worth_trying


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


@pytest.mark.parametrize(
    ("exception", "message", "year", "wanted"),
    [
        ("ImportError", "cannot import name 'Mapping' from 'collections' (/opt/x.py)", 2019, [7]),
        ("AttributeError", "module 'collections' has no attribute 'Mapping'", 2013, [6]),
        ("ModuleNotFoundError", "No module named 'tomllib'", 2022, [11]),
        ("SyntaxError", "invalid syntax", 2022, [11]),
        ("ModuleNotFoundError", "No module named 'numpy'", 2019, []),
        ("ModuleNotFoundError", "No module named 'winreg'", 2019, []),
        ("AssertionError", "module 'os' is wrong", 2019, []),
    ],
)
def test_code_for_another_python_leads_to_that_of_its_day_or_the_next(exception, message, year, wanted):
    failure = Failure(exception=f"builtins.{exception}", message=message)
    assert minors_for_failures([failure], 10, datetime(year, 6, 1, tzinfo=UTC)) == wanted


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
