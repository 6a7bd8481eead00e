"""Characters that look like the right ones are named, since TOML's own message would not help."""

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.declared import tree_of
from verifier.agents.missions.mission_file import read_mission
from verifier.pack.settings import read_settings


@pytest.mark.parametrize("value, cause", [('\u00a0"3"', "no-break space"), (" \u201c3\u201d", "curly quote")])
def test_the_character_and_its_line_are_named(tmp_path, value, cause):
    (tmp_path / "mission.toml").write_text(f"# A mission\nbrief ={value}\n", encoding="utf-8")
    with pytest.raises(UsageError) as mission:
        read_mission(tmp_path / "mission.toml")
    with pytest.raises(UsageError) as settings:
        read_settings(tree_of({"pyproject.toml": f"[tool.exf]\npython ={value}\n"}))
    assert f"line 2 has a {cause}" in mission.value.hint
    assert mission.value.hint == settings.value.hint
