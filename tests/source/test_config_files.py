"""Reading a project's JSON files."""

import pytest

from fuzz.targets.files import tree_of
from verifier.ecosystems.python.plan.declared.locks import find_lock
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import load_json


@pytest.mark.parametrize(
    ("text", "value"),
    [(r'"a\udd80"', "a?"), (r'"\uD83E"', "?"), (r'"\ud83e\udd80"', "\U0001f980"), (r'"\\udd80"', r"\udd80")],
)
def test_only_half_of_a_surrogate_pair_is_replaced(text, value):
    assert load_json(text) == value


def test_half_of_a_surrogate_pair_in_a_locked_path_does_not_crash_the_plan():
    tree = tree_of({"Pipfile.lock": rb'{"default": {"own": {"path": "a\udd80"}}}'})
    [origin] = find_lock(tree, "", TargetPython("3.11.2")).origins
    assert origin.address == "file:a%3F"
