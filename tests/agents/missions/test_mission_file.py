"""The mission's file, as people write it."""

import dataclasses

import pytest

from exhibit_format.errors import UsageError
from exhibit_format.model.mission import FileCheck
from tests.helpers.missions import MISSION, START
from tests.helpers.repos import write_files
from verifier.agents.missions.layout import lay_out
from verifier.agents.missions.mission_file import NamedTests, read_mission
from verifier.sandbox.context import Context


def read(folder, content):
    return read_mission(write_files(folder, {"m.toml": content}) / "m.toml")


def test_the_plain_form(tmp_path):
    mission = read(tmp_path, MISSION)
    assert (mission.start, mission.settings) == (tmp_path / "repo", {"reruns": 1})
    assert mission.checks == (FileCheck(path="shop.py", contains="def stock"), NamedTests(("tests/test_shop.py",)))
    assert read(tmp_path, MISSION.replace("allow", "#")) == dataclasses.replace(mission, allow=None)


SPELLINGS = {
    "bom-and-crlf": "\ufeff" + MISSION.replace("\n", "\r\n"),
    "utf-16": MISSION.encode("utf-16"),
    "windows-1252": f"# café\n{MISSION}".encode("cp1252"),
    "letter-case": MISSION.replace("brief", "Brief").replace("[[check]]", "[[CHECKS]]"),
    "string-for-list": MISSION.replace('["tests/test_shop.py"]', '"tests/test_shop.py"'),
    "paths": MISSION.replace('"tests",', '"./tests/",').replace('"tests/test_shop.py"', r"'tests\test_shop.py'"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_other_spellings_mean_the_same(tmp_path, name):
    assert read(tmp_path, SPELLINGS[name]) == read(tmp_path, MISSION)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("brief = ", "not valid TOML"),
        (MISSION.replace("allow", "alow"), "did you mean allow?"),
        (MISSION + 'allow = "a"', "move it above"),
        (MISSION.replace("brief", "#"), "needs one brief"),
        (MISSION.partition("[[")[0], "has no check"),
        (MISSION + 'file = "a"', "exactly one of"),
        (MISSION + 'contains = "a"', "contains goes with file"),
        (MISSION.replace('"def stock"', '""'), "not empty"),
        (MISSION.replace('"*.log"', '"../a"'), "inside the tree"),
        (MISSION.replace("reruns = 1", "reruns = 0"), "a whole number"),
        (MISSION + '[[check]]\nfunction = "checks"', "checks.py:name"),
        (MISSION + '[[check]]\nfunction = "absent.py:f"', "beside the mission"),
        (MISSION.replace("test_shop", "test_absent"), "neither in the start"),
        (MISSION.replace('"repo"', '"absent"'), "no folder"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_a_mistake_is_named(tmp_path, content, said):
    write_files(tmp_path / "repo", START)
    with pytest.raises(UsageError) as raised:
        lay_out(read(tmp_path, content), [], Context())
    assert said in f"{raised.value.message} {raised.value.hint}"
