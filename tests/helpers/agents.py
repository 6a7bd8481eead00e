"""Scripted agents. No test reaches a model."""

import shlex

from tests.helpers.cli import TEST

# It passes on both sides.
IDLE_TEST = "def test_it():\n    assert True\n"
# It flips, but never runs the code.
VACUOUS_TEST = 'def test_it():\n    assert "levels.get" in open("shop.py").read()\n'


def scripted(folder, script, name="script"):
    """Write a shell script into `folder`, and return the value of --agent that runs it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.sh").write_text(script + "\n")
    return f"{name}=sh {shlex.quote(str(folder / f'{name}.sh'))}"


def proposing(test=TEST):
    return f'printf %s {shlex.quote(test)} >"$EXF_OUTPUTS/test.py"'


def learning(first, second, when):
    """Proposes `second` once its brief holds the text `when`."""
    return f"if grep -qF {shlex.quote(when)}; then {proposing(second)}; else {proposing(first)}; fi"
