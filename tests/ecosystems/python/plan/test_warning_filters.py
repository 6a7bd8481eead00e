"""Which warnings may stay warnings under `pytest/2`, in a project that makes them errors."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.records import Failure
from exhibit_format.rules.sides import derive_sides
from verifier.ecosystems.python.plan.warning_filters import SeenWarnings

BUGGY = {"shop.py": "old_call()\n", "other.py": "library()\nwarnings.warn('own')\n"}
FIXED = BUGGY | {"shop.py": "new_call()\nold_call()\n"}


def warning(file, line, message="aged: since 3", kind="DeprecationWarning"):
    return Failure(exception=f"builtins.{kind}", bases=("builtins.Warning",), file=file, line=line, message=message)


def filters(on_buggy, on_fixed):
    objects = ObjectStore()
    states = {
        side: Tree(objects, {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()})
        for side, files in {"buggy": BUGGY, "fixed": FIXED}.items()
    }
    return SeenWarnings({"buggy": on_buggy, "fixed": on_fixed}, derive_sides(states, "fixed", [], None)).filters()


@pytest.mark.parametrize("place", [("shop.py", 2), ("other.py", 1), (None, None)])
def test_a_warning_from_code_that_the_fix_did_not_write_may_pass(place):
    assert filters([], [warning(*place)]) == ["default:aged"]


@pytest.mark.parametrize(
    "caused", [warning("shop.py", 1), warning("other.py", 2), warning(None, None, kind="ResourceWarning")]
)
def test_a_warning_that_the_fix_causes_passes_only_if_the_buggy_side_has_it_too(caused):
    assert filters([], [caused]) == []
    assert filters([caused], [caused]) == ["default:aged"]


def test_no_filter_covers_a_warning_that_the_fix_causes():
    others = [warning("other.py", 1), warning("other.py", 1, "unrelated")]
    assert filters([], [warning("shop.py", 1), *others]) == ["default:unrelated"]


def test_a_leak_on_the_buggy_side_alone_stays_an_error():
    assert filters([warning("shop.py", 1, kind="ResourceWarning")], []) == []


def test_a_leak_on_both_sides_may_pass_wherever_each_drops_it():
    on_buggy = warning(None, None, "unclosed file /tmpab", "ResourceWarning")
    on_fixed = warning("shop.py", 2, "unclosed file /tmpcd", "ResourceWarning")
    assert filters([on_buggy], [on_fixed]) == ["default:unclosed file /"]
