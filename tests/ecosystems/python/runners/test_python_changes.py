"""Which differences between two versions of a Python file have a meaning."""

import pytest

from verifier.ecosystems.python.guest.python_changes import compare


def differences(before, after):
    change = compare(after.encode(), before.encode())
    return [name for _, name in change["functions"]] + [part for part in ("top_level", "declarations") if change[part]]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("def f(a): return [a,'x']", '# why\r\ndef f(a,):\r\n\t"doc"\r\n\treturn [a, u"x"]\r\n', []),
        ("class A: pass", "class A:\n 'doc'", []),
        ("__version__ = '1.0'\nVERSION = (1, 0)", "__version__: str = '1.1rc1'\nVERSION = (1, 1, 'rc')", []),
        ("PROTOCOL_VERSION = '1.0'", "PROTOCOL_VERSION = '1.1'", ["top_level"]),
        ("VERSION = 1", "VERSION = 2", ["top_level"]),
        ("", "def f(a=1): return a", ["f"]),
        ("def f(): pass", "", []),
        ("", "@register\ndef f(): pass", ["f", "top_level"]),
        ("def f(a=1): pass", "def f(a=2): pass", ["f", "declarations"]),
        ("def f(): pass", "async def f(): pass", ["f"]),
        ("def f():\n def g(): return 1\n return g", "def f():\n def g(): return 2\n return g", ["f.g"]),
        ("class A:\n def f(self): return 1", "class A:\n def f(self): return 2", ["A.f"]),
        ("class A:\n def __eq__(self, b): pass", "class A: pass", ["top_level"]),
        ("class A:\n x: int", "class A:\n x: str", ["top_level"]),
        ("def f(a): b = a", "from typing import Any\ndef f(a: Any): b: Any = a", ["declarations"]),
        ("def f(a): pass", "def f(a: int):\n 'doc'", []),
        ("def f(): cast()", "from typing import cast\ndef f(): cast()", ["top_level"]),
        ("@route\ndef f(a: int): pass", "@route\ndef f(a: str): pass", ["f", "top_level", "declarations"]),
        ("'old'\ndef f(): parse(__doc__)", "'new'\ndef f(): parse(__doc__)", ["top_level"]),
        ("@cli.command()\ndef f(): 'old'", "@cli.command()\ndef f(): 'new'", ["f", "top_level"]),
        ("@njit\ndef f(): return 1", "@njit\ndef f(): return 2", ["f", "top_level"]),
        ("if A:\n def f(): a\nelse:\n def f(): b", "if A:\n def f(): b\nelse:\n def f(): a", ["f", "f"]),
    ],
)
def test_differences(before, after, expected):
    assert differences(before, after) == expected
