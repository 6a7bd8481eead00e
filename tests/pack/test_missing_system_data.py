"""A refusal names what the tests missed of an ordinary system."""

import pytest

from tests.helpers.cli import BUGGY, FIXED, TEST
from tests.helpers.trials import MODULE, states
from verifier.ecosystems.python.plan.hints.system_data import hint_for

MISSED = {
    "import locale; locale.setlocale(locale.LC_ALL, 'de_DE.UTF-8')": "C.UTF-8",
    "import zoneinfo; zoneinfo.ZoneInfo('Mars/Olympus')": "--with tzdata",
    "import ssl; assert ssl.create_default_context().get_ca_certs()": "CA certificates",
    "import pwd; pwd.getpwnam('daemon')": "/etc/passwd",
    "import socket; socket.getservbyname('no-such-service')": "/etc/services",
    "import ctypes.util; assert ctypes.util.find_library('magic')": "ldconfig",
}


@pytest.mark.parametrize("code", MISSED)
def test_what_the_runtime_says_is_recognised(lab, code):
    harness = lab.harness(states(f"def test():\n    {code}\n"))
    log = harness.run("fixed", [MODULE], exact=False).log.decode()
    assert MISSED[code] in hint_for(log, harness.system.root)


def test_mime_types_are_named_only_if_the_runtime_lacks_them(tmp_path):
    log = "assert mimetypes.guess_type('a.djvu')[0]"
    assert "/etc/mime.types" in hint_for(log, tmp_path)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/mime.types").touch()
    assert hint_for(log, tmp_path) is None


def test_a_system_file_is_named_only_if_this_machine_has_it(tmp_path):
    assert "/etc/hosts" in hint_for("No such file or directory: '/etc/hosts'", tmp_path)
    assert hint_for("No such file or directory: '/etc/no-such-file'", tmp_path) is None


def test_a_refusal_names_a_missing_locale(exf, repo_of):
    test = TEST + "    import locale; locale.setlocale(locale.LC_ALL, 'de_DE.UTF-8')\n"
    done = exf.pack(repo_of(BUGGY, FIXED | {"tests/test_shop.py": test}))
    assert done.result == (1, "not-proven", "fails-on-fixed")
    assert "ask for a locale" in done.data["hint"]
